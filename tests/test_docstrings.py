"""Docstrings agree with signatures, defaults and fitted attributes."""

import ast
import importlib
import inspect
import pkgutil
import re

import pytest
from sklearn.base import BaseEstimator

import skline
from skline.datasets import make_edge_sbm

docscrape = pytest.importorskip("numpydoc.docscrape")

MODULES = [skline] + [
    importlib.import_module(f"skline.{module.name}")
    for module in pkgutil.iter_modules(skline.__path__)
    if not module.name.startswith("_")
]


def exported(module):
    names = getattr(module, "__all__", None) or [
        name
        for name, item in vars(module).items()
        if name[0] != "_" and getattr(item, "__module__", "") == module.__name__
    ]
    return {f"{module.__name__}.{name}": getattr(module, name) for name in names}


PUBLIC = {
    name: item
    for module in MODULES
    for name, item in exported(module).items()
    if inspect.isfunction(item)
    or (inspect.isclass(item) and not issubclass(item, Exception))
}
METHODS = {
    f"{name}.{method}": function
    for name, item in PUBLIC.items()
    if inspect.isclass(item)
    for method, function in inspect.getmembers(item, inspect.isfunction)
    if method[0] != "_" and function.__module__.startswith("skline")
}
ESTIMATORS = [
    name
    for name, item in PUBLIC.items()
    if inspect.isclass(item)
    and issubclass(item, BaseEstimator)
    and name.count(".") == 1
]


def entries(item, section):
    """Return the type line of each name in a section."""
    text = inspect.getdoc(item)
    assert text, "no docstring"
    assert "%(" not in text
    return {
        name.strip(" *\\"): entry.type
        for entry in docscrape.NumpyDocString(text)[section]
        for name in entry.name.split(",")
    }


@pytest.mark.parametrize("name", [*PUBLIC, *METHODS])
def test_parameters_match_the_signature(name):
    item = (PUBLIC | METHODS)[name]
    parameters = dict(inspect.signature(item).parameters)
    parameters.pop("self", None)
    described = entries(item, "Parameters")
    if not described and inspect.isclass(item):  # a record of results
        assert set(parameters) <= set(entries(item, "Attributes"))
        return
    assert set(described) == set(parameters)
    for key, line in described.items():
        default = parameters[key].default
        if stated := re.search(r"default=(.+)$", line):
            assert ast.literal_eval(stated[1]) == default, key
        else:
            assert default is None or default is inspect.Parameter.empty, key


@pytest.mark.parametrize("name", ESTIMATORS)
def test_estimators_describe_their_parameters_in_order(name):
    parameters = inspect.signature(PUBLIC[name]).parameters
    assert list(entries(PUBLIC[name], "Parameters")) == list(parameters)
    assert all(p.kind == p.KEYWORD_ONLY for p in list(parameters.values())[1:])
    assert ">>>" in PUBLIC[name].__doc__


@pytest.mark.filterwarnings("ignore::skline.SklineWarning")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_attributes_match_the_fit(name):
    edges = make_edge_sbm([15] * 2, (0.7, 0.1), centers=1, random_state=0)[0]
    model = PUBLIC[name](random_state=0).fit(edges)
    fitted = {key for key in vars(model) if key.endswith("_") and key[0] != "_"}
    assert set(entries(PUBLIC[name], "Attributes")) == fitted
