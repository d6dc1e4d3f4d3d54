"""contour → non-negative weights → volume."""

from rtinv.basis.basis import Basis
from rtinv.basis.file import load_basis, save_basis
from rtinv.basis.schematic import schematic_basis

__all__ = ["Basis", "load_basis", "save_basis", "schematic_basis"]
