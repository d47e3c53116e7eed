from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sdfuse
from sdfuse import Error

XS = sdfuse.init.normal([50, 3], 0, 1, seed=1)
YS = XS @ np.float32([1, -2, 0.5])


@pytest.fixture
def loss(g):
    x, y = g.placeholder("x", "float32", [-1, 3]), g.placeholder("y", "float32", [-1])
    return g.mean(g.math.square(x @ g.var("w", [0.0, 0.0, 0.0]) - y))


@pytest.mark.parametrize(
    "updater",
    [
        sdfuse.Sgd(0.1),
        sdfuse.Nesterovs(0.02),
        sdfuse.AdaGrad(0.5),
        sdfuse.RmsProp(sdfuse.Schedule.cosine(0.1, 400)),
        sdfuse.AdaDelta(epsilon=1e-3),
        sdfuse.Adam(0.05),
        sdfuse.AmsGrad(0.05),
        sdfuse.Nadam(0.05),
        sdfuse.AdaMax(0.1),
    ],
    ids=lambda updater: updater.op,
)
def test_each_updater_finds_the_weights(g, loss, updater):
    history = g.trainer(loss, updater).fit(XS, YS, epochs=100, batch_size=16, progress=False)
    assert (len(history.epoch_losses), len(history.step_losses)) == (100, 400)
    assert_allclose(g.value("w"), [1, -2, 0.5], atol=0.05)


def test_options_reach_the_step(g):
    w = g.var("w", [3.0, -4.0])
    options = {"clip_value": 3.5, "l1": 1, "l2": 2, "weight_decay": 0.5}
    assert g.trainer(loss=w * w / 2, updater=sdfuse.Sgd(0.1), **options).step().tolist() == [4.5, 8]
    assert_allclose(g.value(w), [1.85, -2.55], rtol=1e-6)


def test_a_schedule_may_be_any_function(g):
    trainer = g.trainer(g.var("w", 0.0), sdfuse.Sgd(lambda iteration: [1, 10][iteration]))
    trainer.step()
    trainer.step()
    with pytest.raises(IndexError):
        trainer.step()
    assert (g.value("w"), trainer.iteration) == (-11, 2)


def test_fit_shuffles_by_its_seed_and_visits_each_row(g):
    x = g.placeholder("x", "float32", [-1])
    trainer = g.trainer(g.sum(x) + g.var("w", 0.0), sdfuse.Sgd(0))

    def losses(**options):
        rows = np.arange(10, dtype=np.float32)
        return trainer.fit(rows, batch_size=4, epochs=2, progress=False, **options).step_losses

    assert losses(shuffle=False) == [6, 22, 17] * 2
    assert losses(seed=1) == losses(seed=1) != losses(seed=2)
    assert sum(losses()[:3]) == sum(losses()[3:]) == 45


def test_fit_takes_batches_and_shows_progress(g, loss, capsys):
    trainer = g.trainer(loss, sdfuse.Sgd(0.1))
    trainer.fit(batches=[(XS, YS), {"y": YS, "x": XS}], epochs=2)
    trainer.fit(batches=lambda: iter([(XS, YS)]), epochs=3)
    assert trainer.iteration == 7
    assert "epoch 3/3" in capsys.readouterr().err
    with pytest.raises(Error, match="an iterator lasts for one epoch"):
        trainer.fit(batches=iter([(XS, YS)]), epochs=2)
    with pytest.raises(Error, match=r"same number of rows, but have shapes \[50, 3\], \[49\]"):
        trainer.fit(XS, YS[1:])


def test_an_interrupt_leaves_a_whole_step(g):
    def batches():
        yield from [()] * 3
        raise KeyboardInterrupt

    trainer = g.trainer(g.var("a", 0.0) - g.var("b", 0.0), sdfuse.Sgd(1))
    with pytest.raises(KeyboardInterrupt):
        trainer.fit(batches=batches, progress=False)
    assert (g.value("a"), g.value("b"), trainer.history.step_losses) == (-3, 3, [0, -2, -4])


def test_calls_beside_training_see_only_whole_steps(g):
    w = g.var("w", np.zeros(10**5, np.float32))
    trainer, spread = g.trainer(g.sum(w), sdfuse.Sgd(1)), g.compile(g.max(w) - g.min(w))
    with ThreadPoolExecutor(4) as pool:
        calls = [(pool.submit(trainer.step), pool.submit(spread)) for _ in range(200)]
    assert all(seen.result() == (0,) for _, seen in calls)
    assert_array_equal(g.value(w), -200)


def test_initializers_take_a_dtype():
    weights = sdfuse.init.he_uniform([6, 500], seed=0, dtype="float64")
    assert (weights.dtype, weights.shape) == (np.float64, (6, 500))
    assert 0.99 < abs(weights).max() <= 1


def test_a_rate_or_a_batch_of_the_wrong_kind_is_named(g):
    loss = g.placeholder("x", "float32", [-1]) * g.var("w", 1.0)
    with pytest.raises(sdfuse.Error, match="the learning rate of iteration 0 is no number"):
        g.trainer(loss, sdfuse.Sgd(lambda _: None)).step([1])
    with pytest.raises(sdfuse.Error, match="a batch is a tuple or a dict of arrays"):
        g.trainer(loss, sdfuse.Sgd()).fit(batches=[np.ones((1, 2), np.float32)], progress=False)
