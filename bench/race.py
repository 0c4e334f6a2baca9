"""Checks and times the entrants of a race."""

import treadle
from bench.case import Entrant, Race
from bench.profile import profile_of
from bench.trial import Measurement, Result, Settings, check, noting_failure


class RaceTrial:
    def __init__(self, race: Race, device: treadle.Device, settings: Settings, result: Result) -> None:
        self.result = result
        result.bytes, result.flops = race.bytes, race.flops
        peers = dict(race.peers) if settings.peers != "none" else {}
        if settings.peers == "all" and race.compiled_peer:
            peers["PyTorch compiled"] = race.compiled_peer
        result.peers = {name: Measurement() for name in peers}
        self.entrants: list[tuple[Measurement, Entrant]] = []
        for measurement, make in zip([result.ours, *result.peers.values()], [race.ours, *peers.values()], strict=True):
            with noting_failure(measurement):
                entrant = make(device)
                measurement.peak_bytes = entrant.peak_bytes
                check(measurement, entrant.output, race.expected, race.tolerance)
                self.entrants.append((measurement, entrant))

    def time(self, profiles: bool) -> None:
        for measurement, entrant in self.entrants:
            with noting_failure(measurement):
                measurement.microseconds = entrant.microseconds()
        for measurement, entrant in self.entrants:
            if profiles and measurement is self.result.ours:
                self.result.profile = profile_of(entrant.microseconds)
