"""Panel that superimposes the two samples in two colours."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QAction, QColor, QPixmap, QTransform
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QSlider, QWidget

from workbench.core.examination import crops, overlays
from workbench.core.examination.overlays import LAYER_COLOURS, Overlay, SimilarityTransform
from workbench.core.imaging.image_enhancement import Enhancement
from workbench.core.utils.geometry import Box
from workbench.core.utils.text import format_count
from workbench.gui.canvas.canvas import Canvas
from workbench.gui.canvas.items import CallbackItem, ImagePyramid
from workbench.gui.views.compare.crop_grid import create_zoom_actions
from workbench.gui.views.compare.drawings import create_scale_bar_item
from workbench.gui.views.compare.overlay_layers import (
    LayerDragTool,
    OverlayLayerItem,
    OverlayLayerSource,
    render_tinted_layers,
)
from workbench.gui.views.compare.pane import ComparePane
from workbench.gui.widgets import prompts
from workbench.gui.widgets.basic import (
    STRETCH,
    ElidedLabel,
    create_action,
    create_button,
    create_column,
    create_label,
    create_row,
    create_tool_button,
)
from workbench.gui.workspace import BannerMessage, Workspace

# Crops are rendered above the working resolution, because they are inspected at high zoom.
_CROP_ZOOM = 2
_PNG_FILE_FILTER = "PNG image (*.png)"


class OverlayPanel(QWidget):
    """Overlay of the two marked crops, or of the pages unless both panes have a mark."""

    def __init__(self, workspace: Workspace, panes: Sequence[ComparePane]) -> None:
        super().__init__()
        self._workspace, self._panes = workspace, panes
        self._sources: list[OverlayLayerSource] = []
        self.layer_items: list[OverlayLayerItem] = []
        self.canvas = Canvas("Overlaid writing")
        self.canvas.set_tool(LayerDragTool(lambda: self.offset, self._set_offset))
        self._x_spin_box, self._y_spin_box = (
            self._create_spin_box("Horizontal", 999),
            self._create_spin_box("Vertical", 999),
        )
        self._angle_spin_box = self._create_spin_box("Rotation", 180)
        self._angle_spin_box.setSuffix("°")
        self._scale_spin_box = self._create_spin_box("Scale", 500, minimum=20)
        self._scale_spin_box.setSuffix("%")
        self._scaling_checkbox = QCheckBox("with scaling")
        self._scaling_checkbox.setToolTip("Let Align enlarge or reduce the blue")
        self._scaling_checkbox.clicked.connect(
            lambda: self._align_layers() if self._auto_transform else None
        )
        self._auto_transform: SimilarityTransform | None = None
        """The last automatic alignment, rounded to the precision of the spin boxes."""
        self.is_alignment_pending = False
        """Whether the next displayed pair is aligned automatically, with scaling."""
        self._transform_label = ElidedLabel("quiet")
        self._align_action = create_action(
            self, "&Align", self._align_layers, "F5", tooltip="Lay the blue on the red"
        )
        self._report_action = create_action(
            self, "Add to the &report", self._toggle_in_report, icon="file-sign"
        )
        self._export_action = create_action(
            self, "&Export the overlay…", self._export_overlay, "Ctrl+E", "export"
        )
        self._opacity_sliders = [
            self._create_opacity_slider(f"{name} opacity") for name in LAYER_COLOURS
        ]
        self._name_labels = [ElidedLabel("strong") for _ in LAYER_COLOURS]
        self._whole_pages_action = create_action(
            self, "Whole pages", self.refresh, icon="file-outline"
        )
        self._whole_pages_action.setCheckable(True)
        self._whole_pages_action.setToolTip("Overlay the pages, not only the two marked crops")
        self.menu_actions: list[QAction] = [
            self._whole_pages_action,
            create_action(self, "Reset", self._reset_transform, icon="restore"),
            *create_zoom_actions(self, self.canvas.zoom_by),
        ]
        legend = create_row()
        for name, slider, colour in zip(
            self._name_labels, self._opacity_sliders, LAYER_COLOURS.values(), strict=True
        ):
            swatch, pixmap = create_label(), QPixmap(14, 14)
            pixmap.fill(QColor(*colour))
            swatch.setPixmap(pixmap)
            legend.addLayout(
                create_row(swatch, (name, 1), create_label("Opacity", "quiet"), slider), 1
            )
        legend.setSpacing(24)
        controls = create_row(
            create_button(self._align_action, is_primary=True),
            self._scaling_checkbox,
            STRETCH,
            *(
                widget
                for spin_box in (
                    self._x_spin_box,
                    self._y_spin_box,
                    self._angle_spin_box,
                    self._scale_spin_box,
                )
                for widget in (create_label(spin_box.accessibleName(), "quiet"), spin_box)
            ),
            *(
                create_tool_button(menu_action, show_text=index < 2)
                for index, menu_action in enumerate(self.menu_actions)
            ),
        )
        output_buttons = (
            create_tool_button(menu_action, show_text=True)
            for menu_action in (self._report_action, self._export_action)
        )
        self.setLayout(
            create_column(
                legend,
                (self.canvas, 1),
                create_row((self._transform_label, 1), *output_buttons),
                controls,
            )
        )
        self.menu_actions += [
            self._align_action,
            self._report_action,
            self._export_action,
            create_action(
                self, "Delete overlays of removed exhibits", self._delete_orphaned_overlays
            ),
        ]

    @property
    def offset(self) -> QPointF:
        """The translation of the blue layer, in working pixels."""
        return QPointF(self._x_spin_box.value(), self._y_spin_box.value()) * crops.PIXELS_PER_MM

    @property
    def layer_transform(self) -> SimilarityTransform:
        """The similarity transform of the blue layer, as set in the spin boxes."""
        offset = complex(self.offset.x(), self.offset.y())
        return SimilarityTransform(
            offset, self._angle_spin_box.value(), self._scale_spin_box.value() / 100
        )

    @property
    def _alignment_boxes(self) -> list[Box]:
        """The two boxes to superimpose: the marked ones if both panes have a mark."""
        are_both_marked = all(pane.marked_crop for pane in self._panes)
        pane_sources = zip(self._panes, self._sources, strict=False)
        return [
            pane.marked_box if are_both_marked and pane.marked_box else source.box
            for pane, source in pane_sources
        ]

    def refresh(self) -> None:
        snapshot = self._workspace.snapshot
        are_both_marked = all(pane.marked_crop for pane in self._panes)
        self._whole_pages_action.setEnabled(are_both_marked)
        are_both_marked &= not self._whole_pages_action.isChecked()
        sources = []
        for pane, name_label, colour in zip(
            self._panes, self._name_labels, LAYER_COLOURS, strict=True
        ):
            adjusted_suffix = " (adjusted)" if pane.enhancement != Enhancement() else ""
            name_label.setText(f"{colour}{adjusted_suffix}: {pane.chooser.currentText()}")
            if pane.loaded_page and pane.sample and pane.sample.id in snapshot.samples:
                box = (
                    pane.marked_box
                    if are_both_marked and pane.marked_box
                    else pane.loaded_page.content_box
                )
                is_small = (
                    max(box.width, box.height) * _CROP_ZOOM
                    < pane.loaded_page.page_layout.transform.width
                )
                sources.append(
                    OverlayLayerSource(
                        pane.loaded_page, box, pane.enhancement, _CROP_ZOOM if is_small else 1
                    )
                )
        if sources != self._sources or not sources:
            self._sources, self.layer_items = sources, []
            self._workspace.jobs.cancel_load(self)
            loading_message = "Loading…" if all(pane.sample for pane in self._panes) else ""
            self.canvas.show_message(
                next(
                    (pane.error_message for pane in self._panes if pane.error_message),
                    loading_message,
                )
            )
            if len(sources) == len(self._panes):
                self._workspace.jobs.submit_load(
                    self,
                    partial(render_tinted_layers, sources),
                    self._show_layers,
                    self.canvas.show_message,
                )
        elif self.layer_items and self.is_alignment_pending:
            self._align_layers()
        self._update_controls()

    def _show_layers(self, pyramids: list[ImagePyramid]) -> None:
        boxes = [source.box for source in self._sources]
        bounds = Box.union(
            Box(-box.width // 2, -box.height // 2, box.width, box.height) for box in boxes
        )
        background = CallbackItem(
            bounds.expand(20_000),
            lambda painter, visible_rect: painter.fillRect(visible_rect, QColor("white")),
        )
        self.canvas.set_layer("paper", background)
        self.layer_items = [OverlayLayerItem(pyramid) for pyramid in pyramids]
        for z_value, (name, layer_item) in enumerate(
            zip(LAYER_COLOURS, self.layer_items, strict=True), 1
        ):
            self.canvas.set_layer(name, layer_item, z_value)
        is_to_scale = all(source.loaded_page.page_layout.resolution.dpi for source in self._sources)
        self.canvas.set_layer(
            "scale", create_scale_bar_item(self.canvas, is_to_scale=is_to_scale), 3
        )
        for spin_box in (self._x_spin_box, self._y_spin_box):
            spin_box.setSuffix(" mm" if is_to_scale else "")
        self.canvas.set_home_box(bounds)
        available_size = self.canvas.viewport().size() * 0.8
        zoom = min(
            available_size.width() / bounds.width, available_size.height() / bounds.height, 3
        )
        self.canvas.set_view(QPointF(), max(zoom, self.canvas.zoom))
        self._reset_transform()
        if self.is_alignment_pending:
            self._align_layers()

    def _apply_transform(self) -> None:
        layer_settings = zip(
            self.layer_items,
            self._sources,
            self._alignment_boxes,
            self._opacity_sliders,
            strict=False,
        )
        for index, (layer_item, source, box, opacity_slider) in enumerate(layer_settings):
            pivot = QRectF(*box).center()
            transform = QTransform()
            if index:
                transform.translate(self.offset.x(), self.offset.y()).rotate(
                    self._angle_spin_box.value()
                )
                transform.scale(self.layer_transform.scale, self.layer_transform.scale)
            transform.translate(source.box.x - pivot.x(), source.box.y - pivot.y())
            layer_item.setTransform(transform.scale(1 / source.zoom, 1 / source.zoom))
            layer_item.setOpacity(opacity_slider.value() / 100)
        self._update_controls()

    def _update_controls(self) -> None:
        """Update the transform description and the state of the actions."""
        is_to_scale = all(source.loaded_page.page_layout.resolution.dpi for source in self._sources)
        description = (
            self.layer_transform.format_description(is_to_scale=is_to_scale)
            if self.layer_items
            else ""
        )
        self._transform_label.setText(
            f"{description} Drag to move it; hold Space to move both." * bool(description)
        )
        for menu_action in (self._align_action, self._export_action):
            menu_action.setEnabled(bool(self.layer_items))
        self._report_action.setEnabled(
            bool(self.layer_items) and not self._workspace.case.read_only
        )
        self._report_action.setText(
            "Remove from the &report" if self._stored_overlay else "Add to the &report"
        )

    def _align_layers(self) -> None:
        if self.is_alignment_pending:
            self.is_alignment_pending = False
            self._scaling_checkbox.setChecked(True)
        sources, allow_scaling = self._sources, self._scaling_checkbox.isChecked()
        regions = [
            (source.loaded_page.page_layout, box)
            for source, box in zip(sources, self._alignment_boxes, strict=True)
        ]

        def show_alignment(transform: SimilarityTransform) -> None:
            if sources is self._sources:
                self._set_offset(QPointF(transform.offset.real, transform.offset.imag))
                self._angle_spin_box.setValue(transform.degrees)
                self._scale_spin_box.setValue(100 * transform.scale)
                self._auto_transform = self.layer_transform
                self._update_controls()

        self._workspace.jobs.submit_load(
            self._align_action,
            lambda _: overlays.estimate_alignment(
                regions[0], regions[1], allow_scaling=allow_scaling
            ),
            show_alignment,
            lambda error_message: self._workspace.banner_message_posted.emit(
                BannerMessage(error_message)
            ),
        )

    def _build_overlay(self) -> Overlay | None:
        """Return the displayed overlay as a record, or None if it is not loaded."""
        pane_sources = zip(self._panes, self._sources, self._alignment_boxes, strict=False)
        regions = [
            (pane.sample.document, source.loaded_page.page_layout, box)
            for pane, source, box in pane_sources
            if pane.sample
        ]
        if len(regions) < 2 or not self.layer_items:
            return None
        is_automatic = self.layer_transform == self._auto_transform
        return overlays.build_overlay(
            regions[0], regions[1], self.layer_transform, by_program=is_automatic
        )

    @property
    def _stored_overlay(self) -> Overlay | None:
        """The overlay of the two displayed crops that is stored for the report, if any."""
        current_overlay = self._build_overlay()
        stored_overlays = self._workspace.snapshot.get_records(Overlay)
        return current_overlay and next(
            (
                overlay
                for overlay in stored_overlays
                if {overlay.red, overlay.blue} == {current_overlay.red, current_overlay.blue}
            ),
            None,
        )

    def _toggle_in_report(self) -> None:
        if stored_overlay := self._stored_overlay:
            self._workspace.submit_edit(lambda case: overlays.remove_overlay(case, stored_overlay))
        elif current_overlay := self._build_overlay():
            self._workspace.submit_edit(lambda case: overlays.add_overlay(case, current_overlay))

    def _delete_orphaned_overlays(self) -> None:
        self._workspace.submit_edit(
            overlays.remove_orphaned_overlays,
            lambda count: self._workspace.status_message_posted.emit(
                f"Deleted {format_count(count, 'overlay')}."
            ),
        )

    def _export_overlay(self) -> None:
        case, snapshot, current_overlay = (
            self._workspace.case,
            self._workspace.snapshot,
            self._build_overlay(),
        )
        if current_overlay and (
            path := prompts.ask_save_path(
                self, "Export the overlay", "Overlay.png", _PNG_FILE_FILTER
            )
        ):
            self._workspace.export_file(
                path,
                "an overlay",
                lambda _: overlays.export_overlay(case, snapshot, current_overlay),
            )

    def _set_offset(self, offset: QPointF) -> None:
        self._x_spin_box.setValue(offset.x() / crops.PIXELS_PER_MM)
        self._y_spin_box.setValue(offset.y() / crops.PIXELS_PER_MM)

    def _reset_transform(self) -> None:
        self._set_offset(QPointF())
        self._angle_spin_box.setValue(0)
        self._scale_spin_box.setValue(100)
        self._auto_transform = None
        self._apply_transform()

    def _create_spin_box(self, name: str, maximum: float, minimum: float = 0) -> QDoubleSpinBox:
        spin_box = QDoubleSpinBox(minimum=minimum or -maximum, maximum=maximum, singleStep=0.1)
        spin_box.setAccessibleName(name)
        spin_box.valueChanged.connect(self._apply_transform)
        return spin_box

    def _create_opacity_slider(self, name: str) -> QSlider:
        slider = QSlider(Qt.Orientation.Horizontal)
        slider.setAccessibleName(name)
        slider.setMaximum(100)
        slider.setValue(100)
        slider.setFixedWidth(130)
        slider.valueChanged.connect(self._apply_transform)
        return slider
