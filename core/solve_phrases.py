"""The fixed words of a solution, in its language."""

from longdive.core.phrases import language_code

_KEYS = (
    "solution",
    "mark",
    "step_failed",
    "step_lost",
    "step_undone",
    "step_unchecked",
    "calculation_failed",
    "no_answer",
)
_PHRASES = {
    "en": (
        "Solution",
        "failed its check",
        "The step “{step}” failed its check, so what builds on it may be wrong: {reason}",
        "The step “{step}” could not be done: {reason}",
        "“{step}” was not reached.",
        "The step “{step}” was not checked: {reason}",
        "The calculation “{step}” could not be made: {reason}",
        "There is no short answer: {reason}",
    ),
    "zh": (
        "解答",
        "未通过检查",
        "步骤“{step}”未通过检查，基于它的结论可能有误：{reason}",
        "步骤“{step}”未能完成：{reason}",
        "尚未进行到“{step}”。",
        "步骤“{step}”未经检查：{reason}",
        "未能完成计算“{step}”：{reason}",
        "未能给出简短答案：{reason}",
    ),
    "ja": (
        "解答",
        "検証で不合格",
        "ステップ「{step}」は検証に合格せず、それに基づく内容は誤りの可能性があります: {reason}",
        "ステップ「{step}」を実行できませんでした: {reason}",
        "「{step}」には到達しませんでした。",
        "ステップ「{step}」は検証されていません: {reason}",
        "計算「{step}」を実行できませんでした: {reason}",
        "短い答えはありません: {reason}",
    ),
    "ko": (
        "풀이",
        "검증 실패",
        "“{step}” 단계가 검증을 통과하지 못해 이를 바탕으로 한 내용이 틀릴 수 있습니다: {reason}",
        "“{step}” 단계를 수행하지 못했습니다: {reason}",
        "“{step}”까지 진행하지 못했습니다.",
        "“{step}” 단계는 검증되지 않았습니다: {reason}",
        "“{step}” 계산을 수행하지 못했습니다: {reason}",
        "짧은 답이 없습니다: {reason}",
    ),
    "de": (
        "Lösung",
        "Prüfung nicht bestanden",
        "Der Schritt „{step}“ bestand die Prüfung nicht; was darauf aufbaut, kann falsch sein: {reason}",
        "Der Schritt „{step}“ ließ sich nicht ausführen: {reason}",
        "„{step}“ wurde nicht erreicht.",
        "Der Schritt „{step}“ wurde nicht geprüft: {reason}",
        "Die Berechnung „{step}“ ließ sich nicht ausführen: {reason}",
        "Es gibt keine Kurzantwort: {reason}",
    ),
    "fr": (
        "Solution",
        "vérification échouée",
        "L’étape « {step} » a échoué à la vérification ; ce qui en découle peut être faux : {reason}",
        "L’étape « {step} » n’a pas pu être réalisée : {reason}",
        "L’étape « {step} » n’a pas été atteinte.",
        "L’étape « {step} » n’a pas été vérifiée : {reason}",
        "Le calcul « {step} » n’a pas pu être effectué : {reason}",
        "Il n’y a pas de réponse courte : {reason}",
    ),
    "es": (
        "Solución",
        "no superó la comprobación",
        "El paso «{step}» no superó la comprobación; lo que se basa en él puede ser erróneo: {reason}",
        "No se pudo realizar el paso «{step}»: {reason}",
        "No se llegó a «{step}».",
        "El paso «{step}» no se comprobó: {reason}",
        "No se pudo hacer el cálculo «{step}»: {reason}",
        "No hay respuesta breve: {reason}",
    ),
    "pt": (
        "Solução",
        "não passou na verificação",
        "O passo “{step}” não passou na verificação; o que depende dele pode estar errado: {reason}",
        "Não foi possível realizar o passo “{step}”: {reason}",
        "Não se chegou a “{step}”.",
        "O passo “{step}” não foi verificado: {reason}",
        "Não foi possível fazer o cálculo “{step}”: {reason}",
        "Não há resposta curta: {reason}",
    ),
    "ru": (
        "Решение",
        "не прошёл проверку",
        "Шаг «{step}» не прошёл проверку, поэтому выводы из него могут быть неверны: {reason}",
        "Не удалось выполнить шаг «{step}»: {reason}",
        "До шага «{step}» решение не дошло.",
        "Шаг «{step}» не проверен: {reason}",
        "Не удалось выполнить расчёт «{step}»: {reason}",
        "Краткого ответа нет: {reason}",
    ),
}


def solve_phrase(language: str, key: str, step: str = "", reason: str = "") -> str:
    """Plain text, in English when the language has no phrases of its own."""
    phrases = _PHRASES.get(language_code(language), _PHRASES["en"])
    return phrases[_KEYS.index(key)].format(step=step, reason=reason)
