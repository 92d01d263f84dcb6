"""The Advanced dialog, which edits a method's parameters."""

from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QWidget

from workbench.core.identification.base import Method, MethodSetting, MethodSettings
from workbench.gui.widgets import prompts
from workbench.gui.widgets.basic import create_combo_box

_MAX_SETTING_VALUE = 1_000_000


def ask_settings(
    parent: QWidget, method: Method, current_settings: MethodSettings
) -> MethodSettings | None:
    """Let the user edit the settings of `method`; return them, or None if cancelled."""
    dialog = prompts.FormDialog(
        parent, f"Advanced: {method.title}", method.summary, "Use for the next run"
    )
    fields = {
        setting: _create_setting_field(setting, current_settings.get(setting.name, setting.default))
        for setting in method.settings
    }
    for setting, field in fields.items():
        dialog.form_layout.addRow(setting.label, field)
    if not dialog.exec_once():
        return None
    return {
        setting.name: type(setting.default)(
            field.currentText() if isinstance(field, QComboBox) else field.value()
        )
        for setting, field in fields.items()
    }


def _create_setting_field(setting: MethodSetting, value: str | float) -> QComboBox | QDoubleSpinBox:
    if setting.choices:
        combo = create_combo_box(setting.label, setting.choices)
        combo.setCurrentText(str(value))
        return combo
    decimals = 0 if isinstance(setting.default, int) else 4
    spin_box = QDoubleSpinBox(decimals=decimals, maximum=_MAX_SETTING_VALUE)
    spin_box.setAccessibleName(setting.label)
    spin_box.setValue(float(value))
    return spin_box
