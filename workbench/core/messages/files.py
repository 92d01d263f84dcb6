"""Warnings about what a file adds to a page, hides, or leaves unread.

None quotes an attachment's name, which could identify a writer in blind mode.
"""

from workbench.core.messages.base import MessageCode
from workbench.core.utils.text import format_count, format_list


class FileWarning(MessageCode):
    """Warnings of the decoders."""

    PDF_REPAIRED = (
        "pdf_repaired",
        "The PDF is damaged, and was read as far as it could be. Form fields or fine detail may be "
        "missing.\nCompare the page with what a PDF viewer shows.",
    )
    PDF_LEGACY_RESOLUTION = (
        "pdf_legacy_resolution",
        "The page is read as coarsely as when it was marked in version 0.1.0, so that the marks "
        "stay on their ink. The file holds finer detail.\nAdd it to a new case to use that.",
    )
    PDF_HIDDEN_CONTENT = (
        "pdf_hidden_content",
        "The PDF hides content, which was not read: it holds marks that the page does not show. "
        "A crop box, clipping, a mask, white ink or a covering object can do that.\n"
        "Examine the page's objects in a PDF editor, or extract its pictures and add those.",
    )
    PDF_HIDDEN_LAYERS = (
        "pdf_hidden_layers",
        lambda names: (
            f"The PDF hides content in {format_count(len(names), 'switched-off layer')}, which "
            f"was not read: {format_list(f'“{name}”' for name in names)}.\n"
            "To examine a layer, switch it on in a PDF editor and add that copy."
        ),
    )
    PDF_HIDDEN_ANNOTATIONS = (
        "pdf_hidden_annotations",
        lambda count: (
            f"The PDF hides content in {format_count(count, 'annotation')}, which was not read: "
            "a form field that is filled in but has no appearance, or strokes or a picture "
            "marked as hidden.\n"
            "Examine the fields and comments in a PDF editor."
        ),
    )
    PDF_FIELDS = (
        "pdf_fields",
        lambda count: (
            f"The PDF has {format_count(count, 'form or signature field')} over the page, read as "
            "part of it. A field may add to the page or hide part of it."
        ),
    )
    PDF_ANNOTATIONS_READ = (
        "pdf_annotations_read",
        lambda count: (
            f"The PDF has {format_count(count, 'annotation')} of strokes or a picture over the "
            "page, read as part of it. An annotation may be by somebody else, or hide part of the "
            "scan."
        ),
    )
    PDF_ANNOTATIONS_OMITTED = (
        "pdf_annotations_omitted",
        lambda count: (
            f"The PDF has {format_count(count, 'annotation')} over the page, such as a comment, a "
            "highlight or a box. Such marks were left out, so they hide nothing."
        ),
    )
    PDF_VECTOR_OVERLAY = (
        "pdf_vector_overlay",
        "The PDF draws text, strokes or shapes over its scan, read as part of the page. "
        "They are not in the scan itself, and may hide part of it.",
    )
    PDF_OVERLAPPING_IMAGES = (
        "pdf_overlapping_images",
        "The page is put together from pictures that overlap, as in a copier's compact PDF or "
        "where something was pasted in. One may add to another, or hide part of it.",
    )
    PDF_ATTACHMENTS = (
        "pdf_attachments",
        lambda count: (
            f"The PDF holds {format_count(count, 'attached file')}, not read.\n"
            "Save attachments from a PDF viewer's Attachments pane, and add them."
        ),
    )
    PDF_SIGNATURE_BROKEN = (
        "pdf_signature_broken",
        "The PDF was changed after digital signing: it no longer matches its signature, and the "
        "signed version is not in the file.\nAsk for the file as it was signed.",
    )
    PDF_PAGE_CHANGED_AFTER_SIGNING = (
        "pdf_page_changed_after_signing",
        "The PDF was changed after digital signing: this page is not as it was at the first "
        "signature. The latest version was read.\n"
        "Save the signed version from a PDF viewer's Signatures pane, and add that too.",
    )
    PDF_REVISED_AFTER_SIGNING = (
        "pdf_revised_after_signing",
        "The PDF was changed after digital signing, though this page looks as it did. Other "
        "pages, comments or validation data may have been added or changed.\n"
        "A PDF viewer's Signatures pane lists the changes.",
    )
    EMBEDDED_PAGE = (
        "embedded_page",
        "The page comes from embedded file {number} of {container}, and is read as stored there. "
        "The files in it may have different origins, and may have been recompressed.\n"
        "Ask for the scanner's own file.",
    )
    EMBEDDED_FILES_SKIPPED = (
        "embedded_files_skipped",
        lambda count, container, advice: (
            f"The file is {container} with {format_count(count, 'embedded file')} that could not "
            f"be read as a scan.\n{advice}"
        ),
    )
    DAMAGED_ORIGINAL = (
        "damaged_original",
        "Part of this page may be missing or wrong, as the file is damaged: {cause}.\n"
        "Add an intact copy, and remove this one.",
    )
    TIFF_PREVIEW = (
        "tiff_preview",
        "This is only a preview: the file marks it as a reduced copy of a larger picture.\n"
        "Add that picture, as a TIFF or JPEG of full size.",
    )
    TIFF_MISSING_PAGES = (
        "tiff_missing_pages",
        "The file points to a further page that is not in it, so it may have been cut short.\n"
        "Check the number of pages against the document.",
    )
