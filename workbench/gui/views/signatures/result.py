"""Automated result for a signature against one writer, with warnings and notes."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from workbench.core.case.runs import IdentificationResult
from workbench.core.identification import messages
from workbench.core.identification.registry import create_method
from workbench.gui.views.identify.side_panel import create_notes_label, create_scroll_panel
from workbench.gui.widgets.basic import create_column, create_label, set_style_property


class SignatureResultPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.headline = create_label(style="heading", wrap=True)
        self.warnings = create_label(style="caution", wrap=True)
        self.notes = create_notes_label("Notes on this result")
        set_style_property(self.notes, "quiet")
        scroll_area = create_scroll_panel("The result", self.headline, self.warnings, self.notes)
        self.setLayout(create_column(scroll_area))

    def show_result(
        self,
        result: IdentificationResult | None,
        writer: str | None,
        warnings: Sequence[str],
        *,
        blind_notice: str,
    ) -> None:
        current_result = result if result and not result.stale_reason else None
        writer_candidates = (
            ranked_candidate
            for ranked_candidate in (current_result.ranking.candidates if current_result else ())
            if ranked_candidate.writer == writer
        )
        notes: list[str] = []
        if current_result and (candidate := next(writer_candidates, None)):
            likelihood_ratio, statement = (
                candidate.ratio,
                create_method(current_result.run.method).statement,
            )
            if likelihood_ratio.log10 is None:
                headline, notes = "No likelihood ratio is given.", [likelihood_ratio.withheld or ""]
            else:
                verbal_text = messages.format_verbal_equivalent(likelihood_ratio)
                headline = (
                    f"{verbal_text[0].upper()}{verbal_text[1:]}: likelihood ratio "
                    f"{messages.format_lr_value(likelihood_ratio)}."
                )
                is_top_candidate = candidate is current_result.ranking.candidates[0]
                ranking_notes = [
                    note
                    for note in current_result.ranking.notes
                    if is_top_candidate and note not in warnings
                ]
                notes = [*statement.cautions, *ranking_notes, statement.lr_meaning]
        elif blind_notice:
            headline = blind_notice
        elif writer is None:
            headline = "Add known signatures, ten if possible, to compare it with."
        elif result and result.stale_reason:
            headline = f"Out of date. {result.stale_reason} Press Compare again."
        else:
            headline = "Press Compare for the program’s likelihood ratio."
        self.headline.setText(headline)
        self.warnings.setText("\n".join(f"⚠ {warning}" for warning in warnings))
        self.warnings.setVisible(bool(warnings))
        self.notes.setText("\n\n".join(notes))
