"""Classification of a page's annotations and form fields by how they are read."""

from collections import Counter
from enum import Enum, auto
from typing import Any

import pikepdf

from workbench.core.io.pdf.object_graph import as_list, get_resources

# The Hidden and NoView annotation flags (ISO 32000-1, table 165).
_INVISIBLE_FLAGS = 0b100010
_NON_MARKING_SUBTYPES = ("/Link", "/Popup")
_FIELD_SUBTYPE, _INK_SUBTYPE = "/Widget", "/Ink"
_NON_HANDWRITING_SUBTYPES = (
    "/Text", "/FreeText", "/Highlight", "/Underline", "/StrikeOut", "/Squiggly", "/Caret",
    "/Redact", "/FileAttachment", "/Sound",
)  # fmt: skip
_CONTENT_TYPE_BY_OPERATOR = {"INLINE IMAGE": "picture", "Tj": "text", "TJ": "text"}
MAX_SHAPE_SEGMENTS = 12
"""Enough for a rounded box, an ellipse or an arrow. Pen strokes need more."""
_TYPED_FIELD_TYPES = ("/Tx", "/Ch")


class AnnotationClass(Enum):
    """How an annotation is read."""

    FIELD = auto()
    """A visible form or signature field, which is rendered."""
    HANDWRITING = auto()
    """Visible strokes or a picture, which are rendered."""
    COMMENT = auto()
    """Any other visible mark, which is omitted."""
    HIDDEN = auto()
    """A field's value, strokes or a picture that a viewer does not show."""
    EMPTY = auto()
    """A link, an empty field, or a hidden comment."""


def classify_annotations(page: pikepdf.Page) -> list[tuple[Any, AnnotationClass]]:
    """Return each annotation of `page` with its class, in painting order."""
    return [
        (annotation, _classify_annotation(annotation))
        for annotation in as_list(page.obj.get("/Annots"))
        if isinstance(annotation, pikepdf.Dictionary)
    ]


def _classify_annotation(annotation: Any) -> AnnotationClass:
    subtype = annotation.get("/Subtype")
    if subtype in _NON_MARKING_SUBTYPES:
        return AnnotationClass.EMPTY
    left, bottom, right, top = annotation.get("/Rect", (0, 0, 0, 0))
    is_visible = (
        left != right and bottom != top and not int(annotation.get("/F", 0)) & _INVISIBLE_FLAGS
    )
    if subtype == _FIELD_SUBTYPE:
        content_counts = _count_content(get_appearance_stream(annotation))
        if is_visible and content_counts:
            return AnnotationClass.FIELD
        has_content = _has_typed_value(annotation) or _has_strokes_or_picture(content_counts)
        return AnnotationClass.HIDDEN if has_content else AnnotationClass.EMPTY
    if subtype not in _NON_HANDWRITING_SUBTYPES and (
        subtype == _INK_SUBTYPE
        or _has_strokes_or_picture(_count_content(get_appearance_stream(annotation)))
    ):
        return AnnotationClass.HANDWRITING if is_visible else AnnotationClass.HIDDEN
    return AnnotationClass.COMMENT if is_visible else AnnotationClass.EMPTY


def _has_typed_value(widget: Any) -> bool:
    field = pikepdf.AcroFormField(widget)  # type: ignore[call-arg]
    return field.field_type in _TYPED_FIELD_TYPES and any(
        str(value).strip() for value in as_list(field.get_inheritable_field_value("/V"))
    )


def _has_strokes_or_picture(content_counts: Counter[str]) -> bool:
    """Tablets and signing tools store strokes under several subtypes, so the content decides."""
    return content_counts["segment"] > MAX_SHAPE_SEGMENTS or "picture" in content_counts


def get_appearance_stream(annotation: Any) -> Any:
    return pikepdf.Annotation(annotation).get_appearance_stream(pikepdf.Name.N)


def _count_content(form: Any) -> Counter[str]:
    """Count the images, path segments and text runs that `form` draws, recursively."""
    content_counts: Counter[str] = Counter()
    pending, visited = [form], set()
    while pending:
        stream = pending.pop()
        if not isinstance(stream, pikepdf.Stream) or stream.objgen in visited:
            continue
        visited.add(stream.objgen)
        if stream.get("/Subtype") == "/Image":
            content_counts["picture"] += 1
            continue
        for instruction in pikepdf.parse_content_stream(stream, "Do BI ID EI c v y l Tj TJ"):
            if (operator := str(instruction.operator)) == "Do":
                pending += [
                    get_resources(stream, "/XObject").get(name) for name in instruction.operands
                ]
            else:
                content_counts[_CONTENT_TYPE_BY_OPERATOR.get(operator, "segment")] += 1
    return content_counts
