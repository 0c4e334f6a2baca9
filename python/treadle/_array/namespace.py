"""Every array function, type and constant that `treadle` has."""

# ruff: noqa: F403

from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi

from treadle._array.creation import *
from treadle._array.dtypes import *
from treadle._array.elementwise import *
from treadle._array.evaluation import *
from treadle._array.manipulation import *
from treadle._array.products import *
from treadle._array.searching import *
from treadle._array.shorthands import *
from treadle._array.statistics import *

newaxis = None
