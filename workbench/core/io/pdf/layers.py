"""Optional content (layers; ISO 32000-1, section 8.11)."""

from collections.abc import Iterable
from typing import Any

import pikepdf

from workbench.core.io.pdf.object_graph import as_list, iter_dictionaries


def list_hidden_layers(pdf: pikepdf.Pdf, roots: Iterable[Any]) -> list[str]:
    """Return the sorted names of the switched-off layers that `roots` refer to."""
    if "/OCProperties" not in pdf.Root:
        return []
    configuration: Any = pdf.Root.OCProperties.get("/D", {})
    return sorted({
        str(item.get("/Name", ""))
        for item in iter_dictionaries(roots)
        if item.get("/Type") == "/OCG" and _is_switched_off(item, configuration)
    })  # fmt: skip


def _is_switched_off(layer: Any, configuration: Any) -> bool:
    def is_listed(key: str) -> bool:
        return layer.objgen in (
            member.objgen for member in as_list(configuration.get(key)) if member is not None
        )

    if (view_state := layer.get("/Usage", {}).get("/View", {}).get("/ViewState")) is not None:
        return view_state == "/OFF"
    return is_listed("/OFF") or (configuration.get("/BaseState") == "/OFF" and not is_listed("/ON"))


def move_layer_to_appearance(pdf: pikepdf.Pdf, annotation: Any) -> None:
    """Wrap the appearance of `annotation` in a form on its layer, which flattening would drop.

    Strokes without an appearance stream on a switched-off layer are flagged as hidden instead.
    """
    if "/OC" not in annotation:
        return
    appearance = pikepdf.Annotation(annotation).get_appearance_stream(pikepdf.Name.N)
    if not isinstance(appearance, pikepdf.Stream):
        if list_hidden_layers(pdf, [annotation.OC]):
            annotation.F = int(pikepdf.AnnotationFlag.hidden)
        return
    box = pikepdf.Rectangle(*map(float, as_list(appearance.BBox)))
    matrix = pikepdf.Matrix(*map(float, as_list(appearance.get("/Matrix"))))
    annotation.AP = pikepdf.Dictionary(
        N=pdf.make_stream(
            b"/Appearance Do",
            Subtype=pikepdf.Name.Form,
            BBox=matrix.transform(box).as_array(),
            Resources={"/XObject": {"/Appearance": appearance}},
            OC=annotation.OC,
        )
    )
