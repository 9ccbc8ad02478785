"""The published recipes that the presets are compared with, each trained as its author trained it.

    python -m benchmarks.peers NAME DIRECTORY OUT.csv [--epochs N] [--seed N]

DIRECTORY has train.csv and test.csv. The last line of the output is JSON with the seconds of each epoch.
This module does not import kaggle_digits, and each peer imports only its own framework.
"""

import argparse
import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

IMAGE_SHAPE = (28, 28, 1)
CLASS_COUNT = 10
MNIST_MEAN = 0.1307
MNIST_STANDARD_DEVIATION = 0.3081

type Predictor = Callable[[np.ndarray], np.ndarray]


class EpochTimer:
    """A peer records a timestamp before it builds its model, and one after each epoch."""

    def __init__(self) -> None:
        self.timestamps: list[float] = []

    def record_timestamp(self, *_callback_arguments: object) -> None:
        self.timestamps.append(time.perf_counter())


def train_keras_example(
    images: np.ndarray, labels: np.ndarray, epoch_count: int, seed: int, timer: EpochTimer
) -> Predictor:
    """Train two convolutions with Adam and no augmentation, as in Keras's MNIST example."""
    import keras
    from keras import layers

    keras.utils.set_random_seed(seed)
    timer.record_timestamp()
    model_layers = [keras.Input(IMAGE_SHAPE)]
    for filter_count in (32, 64):
        model_layers += [layers.Conv2D(filter_count, 3, activation="relu"), layers.MaxPooling2D(2)]
    model_layers += [layers.Flatten(), layers.Dropout(0.5), layers.Dense(CLASS_COUNT, activation="softmax")]
    model = keras.Sequential(model_layers)
    model.compile("adam", "categorical_crossentropy", metrics=["accuracy"])
    model.fit(
        images,
        np.eye(CLASS_COUNT)[labels],
        batch_size=128,
        epochs=epoch_count,
        validation_split=0.1,
        verbose=0,
        callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=timer.record_timestamp)],
    )
    return lambda test_images: model.predict(test_images, verbose=0)


def train_deotte(images: np.ndarray, labels: np.ndarray, epoch_count: int, seed: int, timer: EpochTimer) -> Predictor:
    """Train one of the fifteen networks of Chris Deotte's notebook, with ImageDataGenerator's augmentation."""
    import keras
    import tensorflow as tf
    from keras import layers
    from sklearn.model_selection import train_test_split

    def create_conv_block(filter_count: int, kernel_size: int, **options: Any) -> list[Any]:
        return [layers.Conv2D(filter_count, kernel_size, activation="relu", **options), layers.BatchNormalization()]

    keras.utils.set_random_seed(seed)
    generator = tf.keras.preprocessing.image.ImageDataGenerator(
        rotation_range=10, zoom_range=0.1, width_shift_range=0.1, height_shift_range=0.1
    )
    timer.record_timestamp()
    model_layers = [keras.Input(IMAGE_SHAPE)]
    for filter_count in (32, 64):
        model_layers += create_conv_block(filter_count, 3)
        model_layers += create_conv_block(filter_count, 3)
        model_layers += create_conv_block(filter_count, 5, strides=2, padding="same")
        model_layers.append(layers.Dropout(0.4))
    model_layers += create_conv_block(128, 4)
    model_layers += [layers.Flatten(), layers.Dropout(0.4), layers.Dense(CLASS_COUNT, activation="softmax")]
    model = keras.Sequential(model_layers)
    model.compile("adam", "categorical_crossentropy", metrics=["accuracy"])
    train_images, validation_images, train_targets, validation_targets = train_test_split(
        images, np.eye(CLASS_COUNT)[labels], test_size=0.1, random_state=seed
    )
    model.fit(
        generator.flow(train_images, train_targets, batch_size=64),
        epochs=epoch_count,
        validation_data=(validation_images, validation_targets),
        verbose=0,
        callbacks=[
            keras.callbacks.LearningRateScheduler(lambda epoch: 1e-3 * 0.95**epoch),
            keras.callbacks.LambdaCallback(on_epoch_end=timer.record_timestamp),
        ],
    )
    return lambda test_images: model.predict(test_images, verbose=0)


def train_speedrun(images: np.ndarray, labels: np.ndarray, epoch_count: int, seed: int, timer: EpochTimer) -> Predictor:
    """Train the PyTorch speedrun by tuomaso: a small network with a one-cycle schedule."""
    import torch
    from torch import nn

    device = "cuda" if torch.cuda.is_available() else "cpu"

    def to_normalized_tensor(pixels: np.ndarray) -> Any:
        return torch.from_numpy((pixels - MNIST_MEAN) / MNIST_STANDARD_DEVIATION).reshape(-1, 1, 28, 28).to(device)

    torch.manual_seed(seed)
    torch.optim.Adam(
        [torch.zeros(1, device=device)]
    )  # The first optimizer spends a second on imports, which is not training time.
    timer.record_timestamp()
    inputs = to_normalized_tensor(images)
    targets = torch.tensor(labels, device=device)
    features = [nn.Conv2d(1, 24, 5), nn.MaxPool2d(2), nn.ReLU(), nn.Conv2d(24, 32, 3), nn.MaxPool2d(2), nn.ReLU()]
    model = nn.Sequential(*features, nn.Flatten(), nn.Linear(800, 256), nn.ReLU(), nn.Linear(256, CLASS_COUNT))
    model.to(device)
    optimizer = torch.optim.Adam(model.parameters(), betas=(0.7, 0.9))
    batch_size = 256
    scheduler = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 0.01, epochs=epoch_count, steps_per_epoch=math.ceil(len(inputs) / batch_size), cycle_momentum=False
    )
    for _ in range(epoch_count):
        for batch_indices in torch.randperm(len(inputs), device=device).split(batch_size):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(inputs[batch_indices]), targets[batch_indices]).backward()
            optimizer.step()
            scheduler.step()
        if device == "cuda":
            torch.cuda.synchronize()
        timer.record_timestamp()

    def predict_logits(test_images: np.ndarray) -> np.ndarray:
        batches = to_normalized_tensor(test_images).split(1000)
        return np.asarray(torch.cat([model(batch).detach() for batch in batches]).cpu().numpy())

    return predict_logits


@dataclass(frozen=True)
class Peer:
    train: Callable[[np.ndarray, np.ndarray, int, int, EpochTimer], Predictor]
    epoch_count: int  # As published.


PEERS = {
    "keras-example": Peer(train_keras_example, epoch_count=15),
    "speedrun": Peer(train_speedrun, epoch_count=8),
    "deotte": Peer(train_deotte, epoch_count=45),
}


def to_scaled_images(pixel_table: pd.DataFrame) -> np.ndarray:
    """Return a table with one column for each pixel as images with values from 0 to 1."""
    return np.asarray(pixel_table.to_numpy(np.float32).reshape(-1, *IMAGE_SHAPE) / 255)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=PEERS)
    parser.add_argument("directory", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    train_table = pd.read_csv(options.directory / "train.csv")
    labels = train_table.pop("label").to_numpy()
    peer = PEERS[options.name]
    timer = EpochTimer()
    predict = peer.train(to_scaled_images(train_table), labels, options.epochs or peer.epoch_count, options.seed, timer)
    predicted_labels = predict(to_scaled_images(pd.read_csv(options.directory / "test.csv"))).argmax(axis=1)
    submission = pd.DataFrame({"ImageId": range(1, len(predicted_labels) + 1), "Label": predicted_labels})
    submission.to_csv(options.out, index=False)
    print(json.dumps({"epoch_seconds": np.diff(timer.timestamps).tolist()}))


if __name__ == "__main__":
    main()
