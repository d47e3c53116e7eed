from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._core import Error, Explanation, TensorInfo

if TYPE_CHECKING:
    from tqdm.auto import tqdm

Batch = Sequence[ArrayLike] | Mapping[str, ArrayLike]
"""The inputs of one step, in order or by name."""


@dataclass
class History:
    """The losses of a call of `fit`."""

    step_losses: list[float] = field(default_factory=list)
    epoch_losses: list[float] = field(default_factory=list)
    """The mean of each whole epoch's step losses."""


class _RowBatches:
    """Cuts arrays into batches of rows, anew for each epoch."""

    def __init__(
        self, data: Sequence[ArrayLike], size: int, shuffle: bool, seed: int, epoch: int
    ) -> None:
        self._arrays = [np.asarray(array) for array in data]
        if len({array.shape[:1] for array in self._arrays}) != 1 or self._arrays[0].ndim == 0:
            shapes = ", ".join(str(list(array.shape)) for array in self._arrays)
            raise Error(
                f"fit: the arrays must have the same number of rows, but have shapes {shapes}"
            )
        if size < 1:
            raise Error(f"fit: the batch size must be positive, but is {size}")
        self._starts = range(0, len(self._arrays[0]), size)
        self._shuffle, self._seed, self._epoch = shuffle, seed, epoch

    def __len__(self) -> int:
        return len(self._starts)

    def __iter__(self) -> Iterator[Batch]:
        random = np.random.default_rng([self._seed, self._epoch])
        order = random.permutation(self._starts.stop) if self._shuffle else None
        self._epoch += 1
        for start in self._starts:
            rows = slice(start, start + self._starts.step)
            yield [array[rows if order is None else order[rows]] for array in self._arrays]


class Trainer:
    """Forward pass, backward pass and update as one native call. `Graph.trainer` makes one."""

    def __init__(self, trainer: _core.Trainer) -> None:
        self._trainer = trainer
        self._first_epoch = trainer.epoch
        self.history = History()
        """That of the last call of `fit`, even if it was interrupted."""

    @property
    def inputs(self) -> list[TensorInfo]:
        """The graph's features and labels, and then the loss's other placeholders in order."""
        return self._trainer.inputs

    @property
    def iteration(self) -> int:
        """The number of steps done."""
        return self._trainer.iteration

    @property
    def epoch(self) -> int:
        """The number of epochs done."""
        return self._trainer.epoch

    def finish_epoch(self) -> None:
        """Counts an epoch, as `fit` does after each whole one."""
        self._trainer.finish_epoch()

    def step(self, /, *inputs: ArrayLike, **named: ArrayLike) -> NDArray[Any]:
        """Changes the variables in place, and returns the loss that they gave before."""
        return self._trainer.step(*inputs, **named)

    def explain(self, /, *inputs: ArrayLike, **named: ArrayLike) -> Explanation:
        """The step's kernels. With inputs it also times each, but trains nothing."""
        return self._trainer.explain(*inputs, **named)

    def fit(
        self,
        *arrays: ArrayLike,
        batches: Iterable[Batch] | Callable[[], Iterable[Batch]] | None = None,
        epochs: int = 1,
        batch_size: int = 32,
        shuffle: bool = True,
        seed: int = 0,
        progress: bool = True,
    ) -> History:
        """Trains on `arrays`, one for each input, with an example in each row; or on `batches`.

        `batches` is iterated once for each epoch, or called to give each epoch's iterator.
        `batch_size`, `shuffle` and `seed` apply to arrays, whose last batch may be short.
        The order follows from the seed and from the epoch at which the trainer took up its run.
        An interrupt leaves the variables at a whole step.
        """
        if bool(arrays) == (batches is not None):
            raise Error("fit: give either arrays or batches")
        if epochs < 0:
            raise Error(f"fit: the number of epochs is {epochs}")
        if batches is None:
            batches = _RowBatches(arrays, batch_size, shuffle, seed, self._first_epoch)
        if isinstance(batches, Iterator) and epochs > 1:
            raise Error("fit: an iterator lasts for one epoch; give a function that returns one")

        # It takes as long to import as all of sdfuse, and only training needs it.
        from tqdm.auto import tqdm

        self.history = History()
        for epoch in range(epochs):
            source = batches if isinstance(batches, Iterable) else batches()
            total = len(source) if isinstance(source, Sized) else None
            with tqdm(desc=f"epoch {epoch + 1}/{epochs}", total=total, disable=not progress) as bar:
                self._run_epoch(source, bar)
        return self.history

    def _run_epoch(self, batches: Iterable[Batch], bar: "tqdm[Any]") -> None:
        total, steps = 0.0, 0
        for steps, batch in enumerate(batches, start=1):
            if hasattr(batch, "shape"):
                raise Error("fit: a batch is a tuple or a dict of arrays, not a single array")
            given = self.step(**batch) if isinstance(batch, Mapping) else self.step(*batch)
            result = np.asarray(given)
            loss = float(result.mean() if result.ndim else result)
            self.history.step_losses.append(loss)
            total += loss
            bar.set_postfix_str(f"loss {total / steps:.5g}", refresh=False)
            bar.update()
        if steps == 0:
            raise Error(f"fit: epoch {len(self.history.epoch_losses) + 1} has no batches")
        self.history.epoch_losses.append(total / steps)
        self.finish_epoch()
