"""How large a candidate would be, once it was fitted to all the rows."""

from collections.abc import Callable
from dataclasses import replace

from .. import _core
from .._data.options import FitOptions
from .._types import CallOptions, Encoding
from .labelled import Labelled

# Such a function gives the core's options for learning an encoding from some of the rows.
EncodingSettings = Callable[[Encoding, Labelled], _core.TableOptions]


class Sizes:
    """Counts the parameters of the model that some options would give, without fitting it."""

    def __init__(
        self, data: Labelled, to_encode: Labelled, settings: EncodingSettings, call: CallOptions
    ) -> None:
        """The encodings are learned from `to_encode`, which may be a sample of the data."""
        self._class_weights = data.class_weights().tolist()
        self._rows, self._settings, self._call = to_encode, settings, call
        # For each encoding, these are the number of features that it gives and its own size.
        self._of_encodings: dict[Encoding | None, tuple[int, int]] = {None: (data.X.shape[1], 0)}

    def __call__(self, options: FitOptions) -> int:
        """The most parameters that the model can have. It has fewer if EM drops a component."""
        rows, encoding = self._rows, options.encoding
        if encoding is not None and encoding not in self._of_encodings:
            settings = self._settings(encoding, rows)
            self._of_encodings[encoding] = _core.encoding_size(
                rows.X, rows.codes, rows.labels, rows.weights, settings, self._call
            )
        features, size = self._of_encodings[encoding]
        mixture = options.for_mixture([label.value for label in rows.labels])
        # Total pooling makes the classes' covariances equal, and those are scored as a shared one.
        are_equal = options.pooling == 1 and not options.is_mixture
        structure = (replace(options, shared=True) if are_equal else options).structure()
        return size + _core.count_parameters(structure, features, mixture, self._class_weights)
