import sys

import numpy as np
import pytest

from benchwarden.arrays.array import PIECE_BYTES, ArrayError
from benchwarden.arrays.read import array_format, open_arrays
from tests.support.array_files import WITH_AXES, WRITERS, hdf5, netcdf4, parquet
from tests.support.tools import library


@pytest.fixture
def path(tmp_path):
    return tmp_path / "output.npy"


def from_pieces(array, boxes=None):
    values = np.full(array.shape, np.nan)
    for box in boxes or array.boxes():
        piece = array.read(box)
        assert piece.nbytes <= PIECE_BYTES and np.isnan(values[box]).all()
        values[box] = piece
    return values


@pytest.mark.parametrize("write", WRITERS)
def test_a_long_column_is_read_in_pieces_and_again(path, write):
    values = np.arange(600_001.0)
    write(path, {"x": values})
    with open_arrays(path) as file:
        assert np.array_equal(from_pieces(file.arrays["x"]), values)
        assert file.arrays["x"].read((slice(70_000, 70_002),)).tolist() == [70_000, 70_001]
        assert file.arrays["x"].read((slice(3, 4),)).tolist() == [3]


@pytest.mark.parametrize("write", WITH_AXES)
def test_fields_and_single_numbers_keep_their_shapes(path, write):
    field = np.arange(3 * 400 * 700.0).reshape(3, 400, 700)
    write(path, {"T": field, "time": np.array(2.5)})
    with open_arrays(path) as file:
        assert np.array_equal(from_pieces(file.arrays["T"]), field)
        assert from_pieces(file.arrays["time"]) == 2.5


def test_either_order_of_storage_can_be_read_in_the_pieces_of_the_other(tmp_path):
    field = np.arange(700 * 900.0).reshape(700, 900)
    np.save(tmp_path / "c.npy", field)
    np.save(tmp_path / "f.npy", np.asfortranarray(field).astype(">f8"))
    with open_arrays(tmp_path / "c.npy") as c, open_arrays(tmp_path / "f.npy") as f:
        for one in c.arrays[""], f.arrays[""]:
            for other in c.arrays[""], f.arrays[""]:
                assert np.array_equal(from_pieces(one, other.boxes()), field)


def test_records_give_an_array_for_each_field(path):
    records = np.array([(1, [2, 3]), (4, [5, 6])], [("step", "i4"), ("at", "f8", 2)])
    hdf5(path, {"run/atoms": records})
    with open_arrays(path) as file:
        found = {name: array.whole().tolist() for name, array in file.arrays.items()}
    assert found == {"run/atoms.step": [1, 4], "run/atoms.at": [[2, 3], [5, 6]]}


def test_netcdf_has_masks_units_and_named_axes(path):
    netcdf4(path, {"T": np.ma.masked_equal([1.0, 2.0], 2)})
    with library("netCDF4").Dataset(path, "a") as file:
        file["T"].units = "K"
    with open_arrays(path) as file:
        array = file.arrays["T"]
        assert (array.whole().tolist(), array.unit, array.dimensions) == ([1, None], "K", ("T_0",))
        assert file.attributes["T@units"].whole() == "K"


def test_parquet_keeps_large_whole_numbers_beside_nulls(path):
    parquet(path, {"n": [2**60 + 1, None], "name": ["a", None]})
    with open_arrays(path) as file:
        assert file.arrays["n"].whole().tolist() == [2**60 + 1, None]
        assert file.arrays["name"].whole().tolist() == ["a", None]


def test_pickled_objects_are_refused(path):
    np.save(path, np.array([{"a": 1}]))
    with pytest.raises(ArrayError, match="pickled objects"), open_arrays(path):
        pass


def test_links_are_text_and_are_not_followed(path, tmp_path):
    h5py = library("h5py")
    hdf5(tmp_path / "other.h5", {"x": [1.0]})
    with h5py.File(path, "w") as file:
        file.attrs["_NCProperties"] = "version=2"
        file["outside"] = h5py.ExternalLink("other.h5", "/x")
        file["alias"] = h5py.SoftLink("/outside")
        file.create_group("group")["loop"] = file["/"]
    with open_arrays(path) as file:
        assert {name: str(array.whole()) for name, array in file.arrays.items()} == {
            "alias": "link to /outside",
            "outside": "link to other.h5/x",
            "group/loop": "link to /",
        }


@pytest.mark.parametrize("kind", ["external", "virtual"])
def test_values_in_other_files_are_refused(path, kind):
    h5py = library("h5py")
    with h5py.File(path, "w") as file:
        if kind == "external":
            file.create_dataset("x", (4,), "u1", external=[("other.bin", 0, 4)])
        else:
            layout = h5py.VirtualLayout((4,), "u1")
            layout[:] = h5py.VirtualSource("other.h5", "x", (4,))
            file.create_virtual_dataset("x", layout)
    with pytest.raises(ArrayError, match="'x' keeps its values in other files"), open_arrays(path):
        pass


def test_a_small_file_that_declares_endless_values_is_refused(path):
    with library("h5py").File(path, "w") as file:
        file.create_dataset("x", (10**7, 10**7), "f8", chunks=(10, 10))
    with pytest.raises(ArrayError, match="declares 800,000 GB"), open_arrays(path):
        pass


@pytest.mark.parametrize("write", WRITERS)
def test_half_a_file_is_refused_by_name(path, write):
    write(path, {"x": np.arange(1000.0)})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ArrayError, match=r"^out\.dat: "), open_arrays(path, "out.dat"):
        pass


def test_a_missing_library_names_the_extra(path, monkeypatch):
    parquet(path, {"x": [1]})
    monkeypatch.delitem(sys.modules, "benchwarden.arrays.parquet", raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ArrayError, match=r"needs pyarrow.*extra 'arrays'"), open_arrays(path):
        pass


def test_text_that_starts_like_a_signature_is_text(path):
    for text in "PAR1,PAR2\n1,2\n", "CDF,x\n1,2\n", "":
        path.write_text(text)
        assert array_format(path) is None
