"""The controls of a view's recipe."""

from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox, QFormLayout, QPushButton, QSlider, QSpinBox, QWidget

from workbench.core.imaging.color.deconvolution import SeparationDisplay
from workbench.core.imaging.color.recipe import Recipe
from workbench.core.imaging.image_enhancement import Channel, Enhancement
from workbench.gui.widgets.basic import (
    STRETCH,
    create_button,
    create_combo_box,
    create_row,
)


class RecipeControls(QWidget):
    recipe_changed = Signal(object)
    stretch_requested = Signal()
    """Asks for a `Recipe` with a decorrelation stretch of the visible region."""

    def __init__(self, keep_ink_action: QAction) -> None:
        super().__init__()
        self._recipe = Recipe()
        self._display_combo = create_combo_box(
            "Separated inks", (display.capitalize() for display in SeparationDisplay), 12
        )
        self._channel_combo = create_combo_box(
            "Channel", (channel.label for channel in Channel), 12
        )
        self._invert_box = QCheckBox("Invert")
        self._stretch_box = QCheckBox("Decorrelation stretch")
        self._stretch_box.setToolTip("Exaggerate the colour differences of the marks now in view")
        reset_button = QPushButton("Reset")
        reset_button.setToolTip("Show the original pixels")
        form = QFormLayout(self)
        form.setContentsMargins(8, 8, 8, 8)
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        form.addRow("Show", self._display_combo)
        form.addRow("Channel", self._channel_combo)
        self._black_spin = self._add_level_row(form, "Black", 0, 254)
        self._white_spin = self._add_level_row(form, "White", 1, 255)
        form.addRow(create_row(self._stretch_box, self._invert_box, STRETCH))
        form.addRow(create_row(create_button(keep_ink_action), STRETCH, reset_button))
        self._display_combo.activated.connect(self._emit_recipe)
        self._channel_combo.activated.connect(self._emit_recipe)
        self._invert_box.clicked.connect(self._emit_recipe)
        self._stretch_box.clicked.connect(self._on_stretch_clicked)
        reset_button.clicked.connect(lambda: self.recipe_changed.emit(Recipe()))

    def show_recipe(self, recipe: Recipe, *, has_colour: bool) -> None:
        """Set the controls to `recipe` without emitting signals."""
        self._recipe, enhancement, separation = recipe, recipe.enhancement, recipe.separation
        with QSignalBlocker(self):
            self._display_combo.setCurrentIndex(
                list(SeparationDisplay).index(separation.display) if separation else -1
            )
            self._channel_combo.setCurrentIndex(list(Channel).index(enhancement.channel))
            self._black_spin.setValue(enhancement.black_level)
            self._white_spin.setValue(enhancement.white_level)
        self._invert_box.setChecked(enhancement.is_inverted)
        self._stretch_box.setChecked(bool(recipe.stretch))
        self._display_combo.setPlaceholderText("The inks are not separated")
        self._display_combo.setEnabled(bool(separation))
        self._channel_combo.setEnabled(has_colour)
        self._stretch_box.setEnabled(has_colour)

    def _add_level_row(self, form: QFormLayout, name: str, minimum: int, maximum: int) -> QSpinBox:
        slider, spin_box = QSlider(Qt.Orientation.Horizontal), QSpinBox()
        for widget, suffix in ((slider, " slider"), (spin_box, "")):
            widget.setAccessibleName(f"{name} level{suffix}")
            widget.setToolTip(f"The level that is shown as {name.lower()}")
            widget.setRange(minimum, maximum)
        spin_box.setKeyboardTracking(False)
        slider.valueChanged.connect(spin_box.setValue)
        spin_box.valueChanged.connect(slider.setValue)
        spin_box.valueChanged.connect(self._emit_recipe)
        form.addRow(name, create_row((slider, 1), spin_box))
        return spin_box

    def _on_stretch_clicked(self, is_checked: bool) -> None:
        if is_checked:
            self.stretch_requested.emit()
        else:
            self.recipe_changed.emit(replace(self._recipe, stretch=None))

    def _emit_recipe(self) -> None:
        black_level, separation = self._black_spin.value(), self._recipe.separation
        enhancement = Enhancement(
            channel=list(Channel)[self._channel_combo.currentIndex()],
            black_level=black_level,
            white_level=max(self._white_spin.value(), black_level + 1),
            is_inverted=self._invert_box.isChecked(),
        )
        if separation:
            display = list(SeparationDisplay)[self._display_combo.currentIndex()]
            separation = replace(separation, display=display)
        self.recipe_changed.emit(Recipe(separation, self._recipe.stretch, enhancement))
