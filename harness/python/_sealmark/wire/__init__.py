"""The transfer encoding: how a value crosses between the two sides without either running the other's code.

`layout` defines the bytes, so read it first. To send a value, `describe` says what each object consists of, and
`encoder` writes that. To receive one, `graph` parses the bytes, and `decoder` makes the objects within the limits of
`guards`. `library` and `arrays` handle other packages' types in both directions. What cannot be rebuilt arrives as one
of the types in `snapshots`.

Importing this package loads no library module, because the fork server's size sets the cost of every unit.
"""

from .decoder import decode
from .encoder import encode
from .layout import Malformed, Unserialisable
from .snapshots import Snapshot, Yielded

__all__ = ["Malformed", "Snapshot", "Unserialisable", "Yielded", "decode", "encode"]
