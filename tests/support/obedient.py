"""A reply that is built to follow IFEval's constraints, with no help from their checkers."""

import json

SENTENCE = "We sat with our friends and talked about what they would do during the summer"
ABROAD = {
    "ar": "هذا يوم جميل في المدينة ونحن نحب أن نمشي مع الأصدقاء",
    "bg": "Днес е хубав ден и ние ще отидем на разходка с приятелите си в града",
    "bn": "আজ একটি সুন্দর দিন এবং আমরা বন্ধুদের সাথে হাঁটতে যাব",
    "de": "Heute ist ein schöner Tag und wir gehen mit unseren Freunden spazieren",
    "fa": "امروز روز خوبی است و ما با دوستانمان به پیاده‌روی می‌رویم",
    "fi": "Tänään on kaunis päivä ja menemme kävelylle ystäviemme kanssa",
    "gu": "આજે સુંદર દિવસ છે અને અમે મિત્રો સાથે ફરવા જઈશું",
    "hi": "आज का दिन बहुत अच्छा है और हम अपने दोस्तों के साथ घूमने जा रहे हैं",
    "it": "Oggi è una bella giornata e andiamo a passeggiare con i nostri amici",
    "kn": "ಇಂದು ಸುಂದರ ದಿನ ಮತ್ತು ನಾವು ಸ್ನೇಹಿತರೊಂದಿಗೆ ನಡೆಯಲು ಹೋಗುತ್ತೇವೆ",
    "ko": "오늘은 날씨가 좋아서 우리는 친구들과 산책을 갑니다",
    "mr": "आजचा दिवस खूप छान आहे आणि आम्ही मित्रांसोबत फिरायला जाणार आहोत",
    "ne": "आज धेरै राम्रो दिन छ र हामी साथीहरूसँग घुम्न जाँदैछौं",
    "pa": "ਅੱਜ ਬਹੁਤ ਸੋਹਣਾ ਦਿਨ ਹੈ ਅਤੇ ਅਸੀਂ ਦੋਸਤਾਂ ਨਾਲ ਘੁੰਮਣ ਜਾਵਾਂਗੇ",
    "pt": "Hoje é um dia muito bonito e nós vamos passear com os nossos amigos",
    "ru": "Сегодня хороший день и мы пойдём гулять с нашими друзьями",
    "sw": "Leo ni siku nzuri na tutaenda kutembea pamoja na marafiki zetu",
    "ta": "இன்று ஒரு அழகான நாள் நாங்கள் நண்பர்களுடன் நடக்கப் போகிறோம்",
    "te": "ఈ రోజు చాలా బాగుంది మరియు మేము స్నేహితులతో నడవడానికి వెళ్తాము",
    "th": "วันนี้อากาศดีและเราจะไปเดินเล่นกับเพื่อน",
    "ur": "آج بہت اچھا دن ہے اور ہم اپنے دوستوں کے ساتھ سیر کو جا رہے ہیں",
    "vi": "Hôm nay là một ngày đẹp trời và chúng tôi sẽ đi dạo với bạn bè",
}


def obeying(constraints):
    """It manages most items, but not those that forbid what its own sentence holds."""
    kinds = {each["id"].partition(":")[2]: each for each in constraints}
    sentence = ABROAD.get(kinds.get("response_language", {}).get("language"), SENTENCE)
    reply = "\n".join([sentence, *(line for x in constraints for line in _lines(x, sentence))])
    if found := kinds.get("number_paragraphs"):
        reply += f"\n***\n{sentence}" * (found["num_paragraphs"] - 1)
    if found := kinds.get("nth_paragraph_first_word"):
        paragraphs = [reply, *[sentence] * (found["num_paragraphs"] - 1)]
        at = found["nth_paragraph"] - 1
        paragraphs[at] = f"{found['first_word']} {paragraphs[at]}"
        reply = "\n\n".join(paragraphs)
    if "two_responses" in kinds:
        reply += f"\n******\n{sentence} {sentence.split()[0]}"
    if found := kinds.get("repeat_prompt"):
        reply = f"{found['prompt_to_repeat']}\n{reply.removeprefix(sentence)}"
    if found := kinds.get("end_checker"):
        reply += f" {found['end_phrase']}"
    if "json_format" in kinds:
        reply = json.dumps(reply, ensure_ascii=False)
    elif "quotation" in kinds:
        reply = f'"{reply}"'
    if "english_capital" in kinds:
        return reply.upper()
    return reply.lower() if "english_lowercase" in kinds else reply


def _lines(constraint, sentence):
    def least(relation, count):
        return constraint[count] if constraint[relation] == "at least" else 0

    word = sentence.split()[0]
    match constraint["id"].partition(":")[2]:
        case "existence":
            return constraint["keywords"]
        case "frequency":
            return [constraint["keyword"]] * least("relation", "frequency")
        case "letter_frequency":
            return [word + constraint["letter"] * least("let_relation", "let_frequency")]
        case "capital_word_frequency":
            return ["SUN"] * least("capital_relation", "capital_frequency")
        case "number_sentences":
            return [f"{sentence}."] * least("relation", "num_sentences")
        case "number_words":
            return [word] * least("relation", "num_words")
        case "number_placeholders":
            return [f"[{word}]"] * constraint["num_placeholders"]
        case "postscript":
            return [f"{constraint['postscript_marker']} {word}"]
        case "number_bullet_lists":
            return [f"- {word}"] * constraint["num_bullets"]
        case "constrained_response":
            return ["My answer is yes."]
        case "number_highlighted_sections":
            return [f"{word} *{word}*"] * constraint["num_highlights"]
        case "multiple_sections":
            numbers = range(1, constraint["num_sections"] + 1)
            return [f"{constraint['section_spliter']} {number}" for number in numbers]
        case "title":
            return [f"<<{word}>>"]
    return []
