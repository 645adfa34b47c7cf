"""Blanking the options of a checklist that were not ticked."""

import re

_TICKED = (
    r"[\[(] ?[xX*+\u2713\u2714] ?[\])]|_{1,6} ?[xX\u2713] ?_{1,6}|[\u2611\u2612\u2713\u2714\u25a0]"
)
_EMPTY = r"\[[ _]{0,3}\]|\([ _]{1,3}\)|_(?<!__)_{1,7}(?= ?[A-Za-z*+])|[\u2610\u25a1]"
_BOX = re.compile(f"(?P<ticked>{_TICKED})|{_EMPTY}")
_HINTS = ("[", "__", "( )", "_x", "_X", "(_")
_OPTION_END = re.compile(r"[\r\n]|\. |$")
_BEFORE_OPTION = re.compile(r"(?s:.*)[\r\n:]|")
_LONGEST_OPTION = 200


def without_unticked(text: str) -> str:
    """The text at the same length, with spaces for every box and each unticked option."""
    if text.isascii() and not any(hint in text for hint in _HINTS):
        return text
    boxes = list(_BOX.finditer(text))
    any_ticked = any(box["ticked"] for box in boxes)
    pieces: list[str] = []
    done, trailing = 0, False
    for box, following in zip(boxes, [*boxes[1:], None], strict=False):
        start, end = box.span()
        since = max(done, start - _LONGEST_OPTION)
        label = _BEFORE_OPTION.match(text, since, start)
        option = label.end() if label else since
        leads = not text[option:start].strip(" \t*+-")
        if option > since or not pieces:  # the line's first box tells on which side they all stand
            trailing = not leads and _line_ends_in_box(text, end)
        if not box["ticked"] and trailing and any_ticked:
            start = option
        elif not box["ticked"] and (leads or any_ticked):  # a lone `[]` is a redacted name
            limit = min(following.start() if following else len(text), end + _LONGEST_OPTION)
            stop = _OPTION_END.search(text, end, limit)
            end = stop.start() if stop else limit
        words, blank = text[done:start], " " * (end - start)
        heading = words.rstrip()
        if leads and heading[-1:].isalpha() and ("\n" in heading or not pieces):
            # A heading with nothing ticked below it must not read as a finding.
            words, blank = f"{heading}:{words[len(heading) :]}", blank[1:]
        pieces += [words, blank]
        done = end
    return "".join([*pieces, text[done:]])


def _line_ends_in_box(text: str, position: int) -> bool:
    rest = text[position : position + _LONGEST_OPTION].partition("\n")[0].rstrip(" \r.")
    return not rest or any(box.end() == len(rest) for box in _BOX.finditer(rest))
