"""Takes numpy's and pandas's values apart for the encoder, and builds them again for the decoder.

Neither library need be installed, so classes are recognised by name, and their objects have no static type here. The
builders' items may be hostile, and both libraries act on almost anything that they are given: they parse texts, open
files and allocate by a stated size. So each item is checked before a library sees it.
"""

from __future__ import annotations

import sys

from . import layout
from .layout import BUILTINS, Malformed, Unserialisable
from .library import expect

__builtins__ = BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .layout import Build, Describe, Record

# numpy's `dtype.kind` for the element types whose bytes are only data, with no pointers and no nested layout:
# bool, signed, unsigned, float, complex, timedelta, datetime, bytes and text.
_PLAIN_DTYPE_KINDS = "biufcmMSU"
# The pandas types that hold simple values, some of which may be missing.
_NULLABLE_DTYPES = {
    *("boolean", "string", "str", "Float32", "Float64"),
    *("Int8", "Int16", "Int32", "Int64", "UInt8", "UInt16", "UInt32", "UInt64"),
}
_NULLABLE_ELEMENT_TYPES = {int, float, bool, str, type(None)}

# The longest axis that may have no data behind it, as in an array of shape (n, 0). A checker may loop over it.
_MAX_EMPTY_LENGTH = 1 << 20
# A RangeIndex takes a few bytes until something lists it.
_MAX_RANGE_INDEX_LENGTH = 1 << 28
# numpy 1's own limit.
_MAX_DIMENSIONS = 32
# These texts go to a library's parser. Honest ones are like "<M8[ns]" and "period[Q-DEC]".
_MAX_DTYPE_CODE_LENGTH = 16
_MAX_FREQUENCY_LENGTH = 31


def describer_for(cls: type) -> Describe | None:
    """How to describe an instance of `cls`, if that is one of the classes in `_DESCRIBERS`."""
    if type(cls.__module__) is not str:
        return None
    package = cls.__module__.partition(".")[0]
    return _DESCRIBERS.get((package, cls.__name__))


def _describe_numpy_scalar(value: Any) -> Record:
    dtype_kind = value.dtype.kind
    if dtype_kind in "mM":
        # Python's own types would lose the unit of a timedelta64 or datetime64.
        return layout.ARRAY, (value.dtype.str, None, value.tobytes())
    if dtype_kind == "V":
        # A row of a structured array, or raw bytes.
        return layout.TUPLE, value.item() if value.dtype.names else (value.tobytes(),)
    python_type = {"b": bool, "f": float, "c": complex}.get(dtype_kind, int)
    return layout.ATOM, (python_type(value),)


def _describe_array(value: Any) -> Record:
    numpy = sys.modules["numpy"]
    if type(value).__name__ == "MaskedArray":
        value = numpy.where(numpy.ma.getmaskarray(value), None, value.data)
    value = numpy.asarray(value)
    if value.dtype.kind in _PLAIN_DTYPE_KINDS and value.dtype.itemsize:
        # Checked before copying, as a broadcast view may be far larger than the memory behind it.
        if value.nbytes > layout.MAX_BYTES:
            raise Unserialisable(f"the array is too large to check: it takes {value.nbytes:,} bytes")
        return layout.ARRAY, (value.dtype.str, value.shape, value.tobytes())
    return layout.OBJECT_ARRAY, (value.shape, *value.ravel().tolist())


def _describe_column(values: Any) -> Record:
    """One of pandas's own array types."""
    class_name = type(values).__name__
    if class_name == "Categorical":
        return layout.COLUMN, ("category", values.codes, values.categories, bool(values.ordered))
    if class_name == "DatetimeArray" and values.tz is not None:
        # zoneinfo's name for it, or pytz's, or else its fixed offset.
        zone = getattr(values.tz, "key", None) or getattr(values.tz, "zone", None) or values.tz.utcoffset(None)
        return layout.COLUMN, ("zoned", values.tz_convert(None).to_numpy(), zone)
    if class_name == "PeriodArray":
        return layout.COLUMN, ("period", values.asi8, str(values.dtype))
    if class_name == "IntervalArray":
        return layout.COLUMN, ("interval", values.left.to_numpy(), values.right.to_numpy(), values.closed)
    if str(values.dtype) in _NULLABLE_DTYPES:
        return layout.COLUMN, (str(values.dtype), values.to_numpy(dtype=object, na_value=None))
    return _describe_array(values.to_numpy())


def _describe_index(index: Any) -> Record:
    if type(index).__name__ == "RangeIndex":
        return layout.INDEX, ((index.name,), range(index.start, index.stop, index.step))
    levels = [index.get_level_values(level).array for level in range(index.nlevels)]
    return layout.INDEX, (tuple(index.names), *levels)


def _describe_data_frame(frame: Any) -> Record:
    columns = [column.array for _, column in frame.items()]
    return layout.DATA_FRAME, (frame.index, frame.columns, *columns)


# By package and class name.
_DESCRIBERS: dict[tuple[str, str], Describe] = {
    ("numpy", "str_"): lambda value: (layout.ATOM, (str.__str__(value),)),
    ("numpy", "bytes_"): lambda value: (layout.ATOM, (bytes(value),)),
    ("numpy", "generic"): _describe_numpy_scalar,
    ("numpy", "ndarray"): _describe_array,
    ("pandas", "ExtensionArray"): _describe_column,
    ("pandas", "Index"): _describe_index,
    ("pandas", "Series"): lambda series: (layout.SERIES, (series.index, series.name, series.array)),
    ("pandas", "DataFrame"): _describe_data_frame,
    ("pandas", "NAType"): lambda _: (layout.PANDAS_SCALAR, ("NA",)),
    ("pandas", "NaTType"): lambda _: (layout.PANDAS_SCALAR, ("NaT",)),
    ("pandas", "Period"): lambda value: (layout.PANDAS_SCALAR, ("Period", value.ordinal, value.freqstr)),
    ("pandas", "Interval"): lambda value: (layout.PANDAS_SCALAR, ("Interval", value.left, value.right, value.closed)),
}


def _numpy() -> Any:
    return __import__("numpy")


def _pandas() -> Any:
    return __import__("pandas")


def _check_shape(shape: Any, element_count: int) -> None:
    if type(shape) is not tuple or len(shape) > _MAX_DIMENSIONS:
        raise Malformed("an array has no shape")
    # An empty axis counts as 1, or it would excuse any length of the others.
    size = 1
    for length in expect(shape, *[int] * len(shape)):
        size *= max(length, 1)
        # `reshape` takes a negative length to mean "whatever fits".
        if length < 0 or size > max(element_count, _MAX_EMPTY_LENGTH):
            raise Malformed("an array's shape is not backed by its data")


def _is_plain_dtype_code(code: str) -> bool:
    """Whether `code` is a byte order, a plain kind, a size and perhaps a unit, spelt as numpy itself spells it.

    With the kind "O", numpy would take the sender's bytes as pointers.
    """
    if len(code) > _MAX_DTYPE_CODE_LENGTH or code[0] not in "<>|" or code[1] not in _PLAIN_DTYPE_KINDS:
        return False
    size = code[2:].partition("[")[0]
    if not size.isdigit():
        return False
    # A comma starts a structured type. A unit with a divisor, or a multiple of 0, can make numpy divide by zero in C.
    if "," in code or "/" in code or "[0" in code:
        return False
    return bool(_numpy().dtype(code).str == code)


def _build_array(items: list[Any]) -> object:
    code, shape, data = items
    expect((code, data), str, bytes)
    if not _is_plain_dtype_code(code):
        raise Malformed("an array has an element type that cannot cross")
    byte_order = code[0]
    dtype_kind = code[1]
    # Copied so that it can be written to, like the original.
    flat = _numpy().frombuffer(data, code).copy()
    # numpy takes it on trust that each character is a code point, and that each bool is 0 or 1.
    if dtype_kind == "U" and flat.size and flat.view(byte_order + "u4").max() > sys.maxunicode:
        raise Malformed("an array holds something that is no text")
    if dtype_kind == "b" and flat.size and flat.view("u1").max() > 1:
        flat = flat.view("u1") != 0
    if shape is None:
        # The only element, as a numpy scalar.
        return flat.reshape(())[()]
    _check_shape(shape, flat.size)
    return flat.reshape(shape)


def _build_object_array(items: list[Any]) -> object:
    shape = items[0]
    elements = items[1:]
    _check_shape(shape, len(elements))
    flat = _numpy().empty(len(elements), object)
    # One at a time, because numpy would take nested lists as further dimensions.
    for position, element in enumerate(elements):
        flat[position] = element
    return flat.reshape(shape)


def _check_column(values: Any) -> None:
    """Accepts only an array of one dimension, which pandas will neither expand nor walk."""
    array_types = (_numpy().ndarray, _pandas().api.extensions.ExtensionArray)
    if not isinstance(values, array_types) or values.ndim != 1:
        raise Malformed("a column is no array")


def _check_index(index: object) -> None:
    """Anything else would be made into an index, without the decoder's check of its labels."""
    if not isinstance(index, _pandas().Index):
        raise Malformed("an index is missing")


def _build_column(items: list[Any]) -> object:
    pandas = _pandas()
    type_name, values, *details = items
    expect((type_name,), str)
    _check_column(values)

    if type_name in _NULLABLE_DTYPES:
        # pandas would call `str` on any other element, however large that makes it.
        if not details and set(map(type, values)) <= _NULLABLE_ELEMENT_TYPES:
            return pandas.array(values, dtype=type_name)
    elif type_name == "category" and values.dtype.kind == "i":
        categories = details[0]
        _check_index(categories)
        (is_ordered,) = expect(details[1:], bool)
        return pandas.Categorical.from_codes(values, categories, is_ordered)
    elif type_name == "zoned" and values.dtype.kind == "M":
        (name_or_offset,) = details
        zone = _build_column_zone(name_or_offset)
        return pandas.DatetimeIndex(values).tz_localize("UTC").tz_convert(zone).array
    elif type_name == "period" and values.dtype.kind == "i":
        (frequency,) = expect(details, str)
        if len(frequency) <= _MAX_FREQUENCY_LENGTH:
            return pandas.arrays.PeriodArray(values, dtype=pandas.PeriodDtype(frequency))
    elif type_name == "interval" and values.dtype.kind != "O":
        # pandas compares the two ends, which could take any time if they were objects.
        right_ends = details[0]
        _check_column(right_ends)
        if right_ends.dtype.kind != "O":
            (closed,) = expect(details[1:], str)
            return pandas.arrays.IntervalArray.from_arrays(values, right_ends, closed)
    raise Malformed("a column has a type that cannot cross")


def _build_column_zone(name_or_offset: Any) -> object:
    if type(name_or_offset) is str:
        # pandas would open the file that such a name leads to.
        if "." in name_or_offset or name_or_offset.startswith(("/", "dateutil")):
            raise Malformed("a time zone has no such name")
        return name_or_offset
    from datetime import timedelta, timezone

    return timezone(name_or_offset or timedelta())


def _build_index(items: list[Any]) -> object:
    pandas = _pandas()
    names, *levels = items
    if type(names) is not tuple or len(names) != len(levels):
        raise Malformed("an index's names do not match its levels")
    if len(levels) == 1 and type(levels[0]) is range and len(levels[0]) <= _MAX_RANGE_INDEX_LENGTH:
        return pandas.RangeIndex(levels[0], name=names[0])
    indexes = []
    for level in levels:
        _check_column(level)
        # Labels that are tuples stay tuples, and do not become levels.
        indexes.append(pandas.Index(level, dtype=level.dtype, tupleize_cols=False))
    if len(indexes) == 1:
        return indexes[0].set_names([names[0]])
    return pandas.MultiIndex.from_arrays(indexes, names=names)


def _build_series(items: list[Any]) -> object:
    index, name, values = items
    _check_index(index)
    _check_column(values)
    # pandas would repeat a single value to the length of the index.
    if len(index) != len(values):
        raise Malformed("a column's length is not its index's")
    return _pandas().Series(values, index=index, name=name, dtype=values.dtype)


def _build_data_frame(items: list[Any]) -> object:
    pandas = _pandas()
    row_labels, column_labels, *columns = items
    _check_index(row_labels)
    if len(row_labels) > _MAX_EMPTY_LENGTH and not columns:
        raise Malformed("a table's length is not backed by its data")
    # It is put together by position and labelled afterwards, because labels may repeat.
    row_numbers = pandas.RangeIndex(len(row_labels))
    by_position = {position: _build_series([row_numbers, None, values]) for position, values in enumerate(columns)}
    frame = pandas.DataFrame(by_position, index=row_numbers)
    _check_index(column_labels)
    frame.index = row_labels
    frame.columns = column_labels
    return frame


def _build_pandas_scalar(items: list[Any]) -> object:
    pandas = _pandas()
    type_name, *parts = items
    expect((type_name,), str)
    if type_name == "Period":
        ordinal, frequency = expect(parts, int, str)
        if len(frequency) <= _MAX_FREQUENCY_LENGTH:
            return pandas.Period(ordinal=ordinal, freq=frequency)
    if type_name == "Interval":
        left, right, closed = parts
        # A Timestamp or Timedelta may cross as the standard class that it extends. No other type of end is accepted.
        converters = {"datetime": pandas.Timestamp, "timedelta": pandas.Timedelta, "int": int, "float": float}
        converters |= {"Timestamp": pandas.Timestamp, "Timedelta": pandas.Timedelta}
        ends = [converters[type(end).__name__](end) for end in (left, right)]
        expect((closed,), str)
        return pandas.Interval(*ends, closed)
    # What is left has no parts.
    expect(parts)
    return {"NA": pandas.NA, "NaT": pandas.NaT}[type_name]


BUILDERS: dict[int, Build] = {
    layout.ARRAY: _build_array,
    layout.OBJECT_ARRAY: _build_object_array,
    layout.COLUMN: _build_column,
    layout.INDEX: _build_index,
    layout.SERIES: _build_series,
    layout.DATA_FRAME: _build_data_frame,
    layout.PANDAS_SCALAR: _build_pandas_scalar,
}
