"""A net as a Keras model that can be run and trained. This is the only part that works in TensorFlow."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from netconv.errors import explained
from netconv.formats.opening import open_source
from netconv.formats.tensorflow import compat
from netconv.formats.tensorflow.model import build_keras, trace
from netconv.model.contract import CONTRACT, PLANES_SHAPE, POLICY_SIZE, Outputs
from netconv.model.net import Net
from netconv.model.tensor import Array
from netconv.support import frameworks
from netconv.tuning.examples import Examples

_VALUE_WEIGHT = 4.0  # The policy's weight is 1.
_MOVES_LEFT_UNIT = 20.0  # in plies
_WARM_UP_SHARE = 0.1


class Learner:
    def __init__(self, net: Net) -> None:
        compat.require_tensorflow_backend()
        self._first = net
        self._tf = frameworks.load("tensorflow")
        self._model = build_keras(net, "fp32")
        with _in_tensorflow():
            self._predict = trace(self._model, batch=None)

    @property
    def weights(self) -> list[Array]:
        return list(self._model.get_weights())

    @weights.setter
    def weights(self, weights: list[Array]) -> None:
        self._model.set_weights(weights)

    def as_net(self) -> Net:
        """Gives the net with its current weights, under the base net's name and licence."""
        net, first = open_source(self._model).require_net(), self._first.file
        return replace(net, file=replace(net.file, path=first.path, license=first.license))

    def predict(self, planes: Array) -> Outputs[Array]:
        with _in_tensorflow():
            named = self._predict(self._tf.constant(planes))
            return CONTRACT.find_outputs({name: x.numpy() for name, x in named.items()})

    def trainer(self, rate: float, steps: int) -> Callable[[Examples, Array], None]:
        """Gives a function that takes one training step, on a batch and its target policy."""
        tf, keras, variables = self._tf, frameworks.load("keras"), self._model.trainable_variables
        # Batch norm is folded into the weights, so nothing damps a large first step: warm up, and then decay.
        warm_up = int(steps * _WARM_UP_SHARE) + 1
        schedule = keras.optimizers.schedules.CosineDecay(
            rate / warm_up, max(steps - warm_up, 1), warmup_target=rate, warmup_steps=warm_up
        )

        def descend(*batch: Any) -> None:
            with tf.GradientTape() as tape:
                loss = self._loss(*batch)
            optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))

        shapes = [PLANES_SHAPE, [POLICY_SIZE], [POLICY_SIZE], [3], [1]]
        with _in_tensorflow():
            optimizer = keras.optimizers.Adam(schedule)
            optimizer.build(variables)
            traced = tf.function(descend, [tf.TensorSpec((None, *x)) for x in shapes], autograph=False)

        def step(examples: Examples, policy: Array) -> None:
            others = (examples.records[name].copy() for name in ("base_value", "base_moves_left"))
            with _in_tensorflow():
                traced(examples.planes, examples.legal.astype("float32"), policy, *others)

        return step

    def _loss(self, planes: Any, legal: Any, policy: Any, value: Any, moves_left: Any) -> Any:
        tf, outputs = self._tf, CONTRACT.find_outputs(self._model(planes))
        cross_entropy = tf.nn.softmax_cross_entropy_with_logits
        loss = cross_entropy(policy, tf.where(legal > 0, outputs.policy, -1e9))
        # The other heads share the body, so they are trained to keep giving what they gave at first.
        if self._first.has_wdl:
            loss += _VALUE_WEIGHT * cross_entropy(value, outputs.value)
        else:
            loss += _VALUE_WEIGHT * tf.square(outputs.value - value)[:, 0]
        if outputs.moves_left is not None:
            loss += tf.sqrt(1 + tf.square((outputs.moves_left - moves_left) / _MOVES_LEFT_UNIT))[:, 0]
        return tf.reduce_mean(loss)


@contextmanager
def _in_tensorflow() -> Iterator[None]:
    with frameworks.quiet(), explained("TensorFlow cannot train the net"):
        yield
