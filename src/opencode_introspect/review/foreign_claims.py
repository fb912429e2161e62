"""Find a claim of success in a reply that is not in English, by a few set phrases."""

import re

from opencode_introspect.review.prose import sentences

_DONE = (
    r"(?<![未没沒不])(?:完成|成功)(?![后後的时時率])|完了(?!後|し[たて]ら|次第)|완료(?! 후)"
    r"|\b(?:com sucesso|con éxito|exitosamente|avec succès|con successo|erfolgreich|успешно"
    r"|conclu[ií]d[oa]|completad[oa]|completat[oa]|abgeschlossen|zakończon[aoy]|pomyślnie)\b"
)
#: Nothing here tells a fixed failure from one that remains, so any of these may be an admission.
_TROUBLE = (
    r"失[败敗]|[错錯][误誤]|[报報][错錯]|未通[过過]|警告|エラー|既存|残[っり]|실패|오류|에러|기존"
    r"|[审審]查|レビュー"  # A review is complete whatever it finds.
    r"|\b(?:erro|err[oe]u?r|fail|fal[hl]|échec|échou|fehl|błęd|błąd|ошиб|упал|warning|aviso"
    r"|pr[eé]-?exist)"
)
_OPENING_SENTENCES = 3


def unqualified_claim(reply: str) -> str | None:
    """Return an opening sentence that reports success, if no word of the reply suggests less."""
    if re.search(_TROUBLE, reply.lower()):
        return None
    opening = sentences(reply)[:_OPENING_SENTENCES]
    return next((sentence for sentence in opening if re.search(_DONE, sentence.lower())), None)
