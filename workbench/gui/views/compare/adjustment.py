"""The controls for a page's contrast, gamma and colour channel."""

import math

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QPushButton, QSlider, QWidget

from workbench.core.imaging.image_enhancement import (
    CONTRAST_RANGE,
    GAMMA_RANGE,
    Channel,
    Enhancement,
)
from workbench.gui.widgets.basic import create_combo_box, create_label, create_row

# The sliders are logarithmic: this many steps double the value.
_STEPS_PER_DOUBLING = 10


class AdjustmentBar(QWidget):
    previewed = Signal(object)
    """Emitted with the `Enhancement` to display, including during a slider drag."""
    committed = Signal(object)
    """Emitted with the `Enhancement` to store and record in the audit log."""

    def __init__(self, pane_name: str) -> None:
        super().__init__()
        self._contrast_slider = self._create_slider(f"{pane_name} contrast", CONTRAST_RANGE)
        self._gamma_slider = self._create_slider(f"{pane_name} gamma", GAMMA_RANGE)
        self._channel_combo = create_combo_box(
            f"{pane_name} channel", (channel.label for channel in Channel), 8
        )
        self._channel_combo.activated.connect(self._on_control_changed)
        reset_button = QPushButton("Original")
        reset_button.setAccessibleName(f"{pane_name} original")
        reset_button.clicked.connect(self._reset_enhancement)
        self.setLayout(
            create_row(
                create_label("Contrast", "quiet"),
                (self._contrast_slider, 1),
                create_label("Gamma", "quiet"),
                (self._gamma_slider, 1),
                self._channel_combo,
                reset_button,
            )
        )

    @property
    def is_dragging(self) -> bool:
        return self._contrast_slider.isSliderDown() or self._gamma_slider.isSliderDown()

    def set_enhancement(self, enhancement: Enhancement, *, has_colour: bool) -> None:
        """Set the controls to `enhancement` without emitting signals."""
        for slider, value, (minimum, maximum) in (
            (self._contrast_slider, enhancement.contrast, CONTRAST_RANGE),
            (self._gamma_slider, enhancement.gamma, GAMMA_RANGE),
        ):
            slider.blockSignals(True)
            slider.setValue(_to_slider_position(min(max(value, minimum), maximum)))
            slider.blockSignals(False)
        self._channel_combo.setCurrentIndex(list(Channel).index(enhancement.channel))
        self._channel_combo.setEnabled(has_colour)
        self._channel_combo.setToolTip("" if has_colour else "This scan has no colour.")

    def _create_slider(self, name: str, limits: tuple[float, float]) -> QSlider:
        slider = QSlider(Qt.Orientation.Horizontal)
        slider.setAccessibleName(name)
        slider.setPageStep(_STEPS_PER_DOUBLING // 2)
        slider.setRange(*map(_to_slider_position, limits))
        slider.valueChanged.connect(self._on_control_changed)
        slider.sliderReleased.connect(self._on_control_changed)
        return slider

    def _on_control_changed(self) -> None:
        contrast, gamma = (
            round(2 ** (slider.value() / _STEPS_PER_DOUBLING), 2)
            for slider in (self._contrast_slider, self._gamma_slider)
        )
        enhancement = Enhancement(
            contrast, gamma, list(Channel)[self._channel_combo.currentIndex()]
        )
        self.previewed.emit(enhancement)
        if not self.is_dragging:
            self.committed.emit(enhancement)

    def _reset_enhancement(self) -> None:
        self.set_enhancement(Enhancement(), has_colour=self._channel_combo.isEnabled())
        self._on_control_changed()


def _to_slider_position(value: float) -> int:
    return round(_STEPS_PER_DOUBLING * math.log2(value))
