"""Distances on the globe, and the flat map in kilometres that a city is simulated on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

EARTH_RADIUS_KM = 6371.0088
DISTANCE_EDGES_KM = np.array([0.5, 1, 2, 4, 8, 16, 32, 64])
BAND_KM = np.append(DISTANCE_EDGES_KM, 128) / np.sqrt(2)  # a typical distance in each band between those edges


def distance_band(km: ArrayLike) -> np.ndarray:
    """Which of the nine bands between `DISTANCE_EDGES_KM` each distance falls in."""
    return np.asarray(np.searchsorted(DISTANCE_EDGES_KM, km, side="right"))


def haversine_km(lat1: ArrayLike, lon1: ArrayLike, lat2: ArrayLike, lon2: ArrayLike) -> np.ndarray:
    """Great-circle distance."""
    phi1, lambda1, phi2, lambda2 = (np.radians(np.asarray(angle, float)) for angle in (lat1, lon1, lat2, lon2))
    chord = np.sin((phi2 - phi1) / 2) ** 2 + np.cos(phi1) * np.cos(phi2) * np.sin((lambda2 - lambda1) / 2) ** 2
    return np.asarray(2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(chord, 1))))


@dataclass(frozen=True)
class Circle:
    """An area of a city's plane. By default it is everywhere."""

    centre: complex = 0j
    radius_km: float = np.inf

    def covers(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(np.abs(points - self.centre) <= self.radius_km)


@dataclass(frozen=True)
class Plane:
    """A stereographic map around a centre. A point is `east + 1j * north` in km, so `abs(a - b)` is a distance."""

    lat: float
    lon: float

    @classmethod
    def around(cls, lat: ArrayLike, lon: ArrayLike) -> "Plane":
        """The plane centred on some points, also where they straddle the date line."""
        direction = np.exp(1j * np.radians(np.asarray(lon, float))).mean()
        return cls(round(float(np.mean(np.asarray(lat, float))), 4), round(float(np.angle(direction, deg=True)), 4))

    def project(self, lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
        phi, turn, phi0 = np.radians(np.asarray(lat, float)), np.radians(np.asarray(lon, float) - self.lon), self._phi
        scale = 2 * EARTH_RADIUS_KM / (1 + np.sin(phi0) * np.sin(phi) + np.cos(phi0) * np.cos(phi) * np.cos(turn))
        north = np.cos(phi0) * np.sin(phi) - np.sin(phi0) * np.cos(phi) * np.cos(turn)
        return np.asarray(scale * (np.cos(phi) * np.sin(turn) + 1j * north))

    def unproject(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Latitudes and longitudes."""
        half = point / (2 * EARTH_RADIUS_KM)
        square, phi0 = np.abs(half) ** 2, self._phi
        lat = np.arcsin(((1 - square) * np.sin(phi0) + 2 * half.imag * np.cos(phi0)) / (1 + square))
        turn = np.arctan2(2 * half.real, (1 - square) * np.cos(phi0) - 2 * half.imag * np.sin(phi0))
        return np.degrees(lat), (np.degrees(turn) + self.lon + 180) % 360 - 180

    @property
    def _phi(self) -> float:
        return float(np.radians(self.lat))
