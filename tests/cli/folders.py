"""Compares the files of a study, finished or not, with those of one plain run."""

import h5py


def datasets_in(path):
    with h5py.File(path) as file:
        names = []
        file.visit(names.append)
        return {name: file[name][...] for name in names if isinstance(file[name], h5py.Dataset)}


def contents(path):
    """Every dataset but those of provenance, in a form that compares bit by bit."""
    return {
        name: values.tolist() if values.dtype == object else (values.shape, values.tobytes())
        for name, values in datasets_in(path).items()
        if not name.startswith("provenance/")
    }


def results_in(folder):
    return contents(folder / "results.h5") | {"csv": (folder / "summary.csv").read_text()}


def parts_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("parts/*.h5")}
