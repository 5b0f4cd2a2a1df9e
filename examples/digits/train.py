"""Trains the example model, converts it to int8, and writes it with a few held-out samples.

    pip install tensorflow scikit-learn
    python examples/digits/train.py

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits" by E. Alpaydin and
C. Kaynak (UCI Machine Learning Repository, 1998, CC BY 4.0): 8 x 8 images with values 0 to 16.
"""

from pathlib import Path

import numpy as np
import tensorflow as tf
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

HERE = Path(__file__).parent
NAMES = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
SAMPLE_COUNT = 20


def train(images: np.ndarray, digits: np.ndarray) -> tf.keras.Model:
    layers = tf.keras.layers
    model = tf.keras.Sequential(
        [
            layers.Input((8, 8, 1), name="image"),
            layers.Conv2D(16, 3, padding="same", activation="relu"),
            layers.DepthwiseConv2D(3, padding="same", activation="relu"),
            layers.Conv2D(24, 1, activation="relu"),
            layers.MaxPool2D(),
            layers.Conv2D(16, 3, activation="relu"),
            layers.Flatten(),
            layers.Dense(len(NAMES), activation="softmax"),
        ]
    )
    model.compile(tf.keras.optimizers.Adam(3e-3), "sparse_categorical_crossentropy")
    model.fit(images, digits, epochs=40, verbose=0)
    return model


def convert(model: tf.keras.Model, images: np.ndarray) -> bytes:
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([image[None]] for image in images[:300])
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    return converter.convert()


def main() -> None:
    tf.keras.utils.set_random_seed(0)
    data = load_digits()
    images = (data.images[..., None] / 16).astype(np.float32)
    seen, unseen, seen_digits, unseen_digits = train_test_split(images, data.target, random_state=0)
    model = train(seen, seen_digits)
    accuracy = np.mean(model.predict(unseen, verbose=0).argmax(1) == unseen_digits)
    print(f"{accuracy:.1%} of {len(unseen)} held-out images are right, before quantisation")

    (HERE / "digits.tflite").write_bytes(convert(model, seen))
    np.save(HERE / "samples.npy", unseen[:SAMPLE_COUNT])
    (HERE / "truth.txt").write_text("".join(f"{NAMES[d]}\n" for d in unseen_digits[:SAMPLE_COUNT]))
    (HERE / "labels.txt").write_text("".join(f"{name}\n" for name in NAMES))


if __name__ == "__main__":
    main()
