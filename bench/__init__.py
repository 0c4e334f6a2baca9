"""Times Treadle against its peers. docs/performance.md gives the method and the results."""
