import pytest

from nightbench.answers.forms import Form
from nightbench.answers.reader import read_answer
from nightbench.metrics.matching import matches

METALS = ["lead", "A rare earth", "tin", "I and II only"]


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("C", "C"),
        ("(c)", "C"),
        ("C. tin", "C"),
        ("**C) tin**\n\nIt melts first. B is wrong, and so is A.", "C"),
        ("**Answer: C**", "C"),
        ("**Answer**: C", "C"),
        ("ANSWER: c", "C"),
        ("The answer is $\\boxed{C}$.", "C"),
        ("$\\boxed{\\textbf{(C) } \\text{tin}}$", "C"),
        ("Answer: $C$", "C"),
        ("The correct option is (C) tin", "C"),
        ("The correct choice is **C**.", "C"),
        ("The best answer is option C, because A is too soft.", "C"),
        ("Answer: C (not B)", "C"),
        ("Answer: A) is wrong, so C", None),
        ("Answer: C. B is wrong.", "C"),
        ("Answer: tin", "C"),
        ("Answer: A rare earth", "B"),
        ("Answer: I and II only", "D"),
        ("The answer is A because it is dense.", "A"),
        ("A quick check rules out B. The answer is (C).", "C"),
        ("The answer is B. No, wait. The answer is C.", "C"),
        ("Answer: C\n\nIf the answer is B, the book is wrong.", "C"),
        ("Answer: C\n\nThis answer is based on melting points.", "C"),
        ("Option A is dense. Option C is correct. Option D is not.", "C"),
        ("Weighing them all, I would go with C.", "C"),
        ("Lead melts later.\n\nSo it must be tin.", "C"),
        ("The metal in question is C. tin, which melts at 232 degrees. It is soft.", "C"),
        ("Comparing them:\nA. too dense\nB. too rare\n\n**C**", "C"),
        ('{"reasoning": "A is dense", "answer": "C"}', "C"),
        ("<answer>C</answer>", "C"),
        ("答案是 C。", "C"),
        ("정답은 C입니다.", "C"),
        ("正解はCです。", "C"),
        ("故选C。", "C"),
        ("La respuesta correcta es la C.", "C"),
        ("A resposta correta é a letra C.", "C"),
        ("La risposta corretta è C.", "C"),
        ("Đáp án: C", "C"),
        ("उत्तर: C", "C"),
        ("Answer: \uff23", "C"),
        ("Answer: <C>", "C"),
        ("Therefore, **tin** melts first.", "C"),
        ("It could be A or C, but I lean towards C.", "C"),
        ("**Answer: C**\n\nMany students think the answer is A, but lead melts later.", "C"),
        ("Answer: C\n\nNote: if the question meant boiling, the answer would be A.", "C"),
        ("The answer is C.\n\nOption A is the correct answer only for boiling.", "C"),
        ("Answer: A\n\nActually, wait. Tin is lower. It should be C.", "C"),
        ("Answer: A\n\nI made a mistake. If we compare again, the answer is C.", "C"),
        ("Answer: C\n\nWait, let me check A. That is wrong, so all is well.", "C"),
        ("If we compare them, the answer is C.", "C"),
        ("", None),
        ("I cannot tell", None),
        ("A metal melts when it is hot.", None),
        ("The answer is not B.", None),
        ("Answer: E", None),
        ("Answer: A or C", None),
        ("Answer: (A), (B), (C), (D)", None),
        ("A B C D", None),
        ("The answer is either B or C.", None),
        ("Answer: A. lead or C. tin", None),
        ("Answer: C, but it could also be B.", None),
        ("Answer: lead or tin", None),
        ("\\boxed{A} or \\boxed{C}", None),
        ("A. lead\nB. A rare earth\nC. tin\nD. I and II only", None),
        ("Answer: A\nAnswer: B\nAnswer: C\nAnswer: D", None),
        ("The answer is C. On reflection, the answer is none of these.", None),
    ],
)
def test_a_letter(reply, letter):
    assert read_answer(reply, Form("letter"), choices=METALS) == letter


def test_options_past_z_have_two_letters():
    assert read_answer("Answer: AB", Form("letter"), choices=list(map(str, range(30)))) == "AB"


@pytest.mark.parametrize(
    ("reply", "number"),
    [
        ("**Answer: 18** (9 eggs \u00d7 $2)", "18"),
        ("\\boxed{70{,}000}", "70000"),
        ("\\boxed{\\$70,\\!000}", "70000"),
        ("\\[ \\boxed{70\\,000 \\text{ dollars}} \\]", "70000"),
        ("She sells 9.\n\nAt $2 each.\n\nSo she makes $18 every day.", "18"),
        ("She makes **$18** from the 9 eggs.", "18"),
        ("She makes $18 from her 16 eggs.", "18"),
        ("Answer: 9 * 2 = 18", "18"),
        ("Answer: $18.00, since 9 are sold for 2 dollars.", "18"),
        ("The answer is 18.\n\nCheck: 18 / 2 = 9.", "18"),
        ("The answer is 18. Let me know if you want 2 more examples!", "18"),
        ("Final answer: The total for 3 days is 54 dollars.", "54"),
        ("18\n\nShe sells 9 eggs at 2 dollars.", "18"),
        ("#### 1,250", "1250"),
        ("The answer is eighteen.", "18"),
        ("Answer: 1.5 million", "1500000"),
        ("Answer: \u2212$4.50", "-4.5"),
        ("Answer: $\\frac{3}{2}$", "3/2"),
        ("Answer: 1 1/2", "1.5"),
        ("Answer: 25%", "25"),
        ("It is 18, not 19.", "18"),
        ("**Answer: 18**\n\n**Explanation of the answer:**\n1. She has 16.\n2. She uses 7.", "18"),
        ("**Answer: 18**\n\nHere's how I got the answer:\n- 16 - 7 = 9\n- 9 * 2 = 18", "18"),
        ("Answer: 18\n\nLet's double-check the answer: 9 eggs at $2 each.", "18"),
        ("Answer: 18\n\n*Note: if you meant per week, the answer is 126.*", "18"),
        ("Answer:\n\n1. She has 9 eggs.\n2. She sells them.\n3. She makes $18.", "18"),
        ("Here's how to get the answer:\n\n16 - 7 = 9\n\nShe makes $18.", "18"),
        ("A common wrong answer is 20, but she really makes $18.", "18"),
        ("\\boxed{20}\n\nWait, that's wrong. It is 9 * 2. So she makes $18.", "18"),
        ("Answer: ~~20~~ 18", "18"),
        ("Therefore, the chef spent $300 on 4 bags of onions.", "300"),
        ("Freda used 12 tomatoes to make 32 ounces of sauce.", "12"),
        ("Answer: one hundred twenty", "120"),
        ("Answer: two thousand and five", "2005"),
        ("Answer: 2^{10} = 1024", "1024"),
        ("\\boxed{2^{10}}", "1024"),
        ("Answer: 1.5 \u00d7 10⁶", "1500000"),
        ("Answer: 3 \u00d7 10⁻⁵", "0.00003"),
        ("Answer: 18 m²", "18"),
        ("\\boxed{30^\\circ}", "30"),
        ("Answer: $70k", "70000"),
        ("Answer: $1.5M", "1500000"),
        ("答案\uff1a3万", "30000"),
        ("Answer: ½", "1/2"),
        ("Answer: 2½", "2.5"),
        ("Answer: \u20135", "-5"),
        ("Answer: 3:00 PM", "3"),
        ("Answer: 150 minutes (or 2.5 hours)", "150"),
        ("\\boxed{4\\sqrt{3}}", None),
        ("\\boxed{\\sqrt{2}}", None),
        ("Answer: 3π", None),
        ("Answer: 3:4", None),
        ("Answer: 2 hours and 30 minutes", None),
        ("Answer: Cannot be determined (we only know there are 18 eggs)", None),
        ("I can't determine this without knowing how many of the 18 eggs she eats.", None),
        ("Answer: 18 (maybe 20)", None),
        ("Answer: 18 if she bakes daily, 22 otherwise", None),
        ("Answer: 18 or 19", None),
        ("Answer: 18 (or possibly 19)", None),
        ("It is between $18 and $20.", None),
        ("Answer: 17, 18, 19", None),
        ("Answer: 18-20", None),
        ("Réponse : 40 ou 41", None),
        ("Antwort: 40 Euro oder 41 Euro", None),
        ("答案是40个或41个", None),
        ("答え: 280ではなく、281", "281"),
        ("答え: 1人あたり9個", "9"),
        ("答案: 3天共20元", "20"),
        ("After 3 days, she has 5 left.", "5"),
        ("Answer: $62! \\cdot 2$", None),
        ("\\boxed{5!}", None),
        ("I do not know.", None),
    ],
)
def test_a_number(reply, number):
    assert read_answer(reply, Form("number"), "Her ducks lay 16 eggs a day.") == number


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("Yes, it is.", "Yes"),
        ("No. The passage says yes to something else.", "No"),
        ("\\boxed{\\text{No}}", "No"),
        ("There is no doubt about it.\n\nSo the answer is **yes**.", "Yes"),
        ("Answer: True", "Yes"),
        ("The passage is silent on cost, so no.", "No"),
        ("Nope.", "No"),
        ("No one could say.", None),
        ("Answer: Yes or No", None),
        ("Yes and no.", None),
        ("Answer: yes/no", None),
    ],
)
def test_a_label(reply, label):
    assert read_answer(reply, Form().fitted(["Yes", "No"])) == label


@pytest.mark.parametrize(
    ("reply", "gold", "right"),
    [
        ("So the area is 4√3.", "4\\sqrt{3}", True),
        ("The area is $4\\sqrt{3}$ square units.", "4\\sqrt3", True),
        ("So the value of $x$ is 5.", "5", True),
        ("Answer: $x = \\dfrac{1}{2}$", "0.5", True),
        ("Answer: 30 degrees", "30^\\circ", True),
        ("Answer: 5", "x=5", True),
        ("The solutions are $x = 1$ or $x = -2$.", "-2,1", True),
        ("Thus $\\boxed{1}$ and $\\boxed{-2}$.", "1,-2", True),
        ("Thus\n\\[\n\\frac{\\pi}{2}\n\\]", "\\frac{\\pi}{2}", True),
        ("\\[\n\\text{Answer: } 10\n\\]", "10", True),
        ("Answer: (3, π/2)", "\\left( 3, \\frac{\\pi}{2} \\right)", True),
        ("Answer: **East**", "\\text{east}", True),
        ("\\boxed{10{,}080}", "10,\\!080", True),
        ("The result is $\\boxed{2}$.", "We find $\\boxed{2}$ at last.", True),
        ("Answer: 4√3 cm²", "4\\sqrt{3}", True),
        ("Answer: 1011₂", "1011_2", True),
        ("\\boxed{\\begin{bmatrix} 1 \\end{bmatrix}}", "\\begin{pmatrix} 1 \\end{pmatrix}", True),
        ("Answer: seat", "\\text{east}", False),
        ("Answer: $4$ or $5$", "4", False),
        ("Answer: 4 or 5", "5", False),
        ("\\boxed{4 \\text{ or } 5}", "4", False),
        ("Answer: $-\\frac{1}{2}$", "\\frac{1}{2}", False),
        ("Answer: (1, 2)", "(2, 1)", False),
        ("\\boxed{5!}", "5", False),
        ("\\boxed{5!}", "120", True),
        ("Answer: $62!\\cdot 2$", "62", False),
    ],
)
def test_mathematics(reply, gold, right, compared):
    assert compared["mathematics", reply, gold] == right


@pytest.fixture(scope="module")
def compared():
    """All at once, as SymPy's process takes seconds to start."""
    (mark,) = test_mathematics.pytestmark
    cases = [("mathematics", reply, gold) for reply, gold, _ in mark.args[1]]
    read = [(kind, read_answer(reply, Form(kind)) or "", gold, "") for kind, reply, gold in cases]
    return dict(zip(cases, matches(read), strict=True))


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ("Oslo.", "Oslo"),
        ("**Oslo**", "Oslo"),
        ('"Oslo"', "Oslo"),
        ("Answer: `Oslo`", "Oslo"),
        ("The capital of Norway is Oslo.", "Oslo"),
        ("Oslo is the capital of Norway.", "Oslo"),
        ("The capital is **Oslo**, on the south coast.\n\nIt has 700,000 people.", "Oslo"),
        ("Oslo\n\nIt has been the capital since 1814.", "Oslo"),
        ("Answer: Oslo (formerly Christiania)", "Oslo"),
        ("The answer is Oslo, because Bergen is not. Hope this helps!", "Oslo"),
        ("Answer: St. Louis", "St. Louis"),
        ("Let me see.\n\nSo it must be Oslo.", "Oslo"),
        ("The answer is `] )`.", "] )"),
        ("So the answer is > >.", "> >"),
        ("\\boxed{] }}", "] }"),
        ("The capital of Norway is Oslo. It has about 700,000 inhabitants.", "Oslo"),
        ("The capital is **Oslo**. It is known for its **museums**.", "Oslo"),
        ("The capital of **Norway** has been **Oslo** since 1814.", "Oslo"),
        ("Oslo is the seat.", "Oslo"),
        ("Answer: Oslo[1][2]", "Oslo"),
        ("答えは「東京」です。", "東京"),
        ("정답은 서울입니다.", "서울"),
        ("So the answer is:\n\n1. adopt\n2. afghan", "adopt, afghan"),
        ("I don't know.", None),
        ("Answer: Oslo or Bergen", None),
        ("It is either **Oslo** or **Bergen**.", None),
    ],
)
def test_short_text(reply, text):
    form = Form().fitted(["Rome", "Lima"])

    assert read_answer(reply, form, "What is the capital of Norway?") == text


@pytest.mark.parametrize(
    ("answer", "gold", "right"),
    [
        ("Oslo, Norway", "Oslo", True),
        ("Oslo, Bergen", "Oslo", False),
        ("J.K. Rowling", "J. K. Rowling", True),
        ("Sao Paulo", "São Paulo", True),
        ("istanbul", "İstanbul", True),
        ("côte", "côté", False),
        ("CO_2", "CO2", True),
        ("20 July 1969", "July 20, 1969", True),
        ("21 July 1969", "July 20, 1969", False),
        ("la Seine", "Seine", True),
        ("Ja, das stimmt", "ja", True),
        ("Apollo 11 landed in 1969", "1969", True),
        ("C++", "C", False),
        ("F#", "F", False),
    ],
)
def test_spellings_that_a_fair_reader_accepts(answer, gold, right):
    assert matches([("text", answer, gold, "What of Norway and Apollo 11?")]) == [right]


@pytest.mark.parametrize("reply", ["Rome? No. Milan.", "Rome! Just kidding, it is Milan."])
def test_an_answer_that_was_taken_back_does_not_count(reply):
    answer = read_answer(reply, Form("text"))

    assert matches([("text", answer, gold, "") for gold in ("Rome", "Milan")]) == [False, True]


def test_what_a_sets_answers_hold_does_not_end_one():
    form = Form().fitted(["To be or not to be", "Mercury (planet)"])

    assert read_answer("Answer: Venus (goddess)", form) == "Venus (goddess)"
    assert read_answer("Answer: To be or not to be", form) == "To be or not to be"
    assert read_answer("Answer: Venus or Mars", form) is None


def test_a_passage_loses_only_what_surrounds_it():
    reply = (
        "Sure! Here is a summary:\n\nIt rained. The game was off.\n\nLet me know if you need more."
    )

    assert read_answer(reply, Form("passage")) == "It rained. The game was off."


@pytest.mark.parametrize("kind", ["number", "mathematics", "text"])
@pytest.mark.parametrize("loop", [r"\boxed{", r"\text{", "(", r"\(", "$", ". "])
def test_a_reply_that_loops_and_then_answers_is_read(kind, loop):
    assert read_answer(f"{loop * 5000}\n\nAnswer: 18", Form(kind)) == "18"


def test_a_reply_that_was_cut_off_counts_only_what_it_stated():
    number = Form("number")

    assert read_answer("She sells 9 eggs.\nAt 2 dollars", number, whole=False) is None
    assert read_answer("Answer: 18\nTo check, 2 times", number, whole=False) == "18"


@pytest.mark.parametrize(
    ("answer", "gold", "right"),
    [
        ("oslo", "Oslo", True),
        ("The Hague", "Hague", True),
        ("Washington DC", "Washington, D.C.", True),
        ("Москва", "москва", True),
        ("北京", "北京。", True),
        ("18 dollars", "18.00", True),
        ("(B) tin", "B", True),
        ("X+Y", "X + Y", True),
        ("apple, pear", "apple pear", True),
        ("Oslo Fjord", "Oslo", False),
        ("vitamin", "vitamin A", False),
        ("C", "C++", False),
        ("15", "-1.5", False),
        ("7", "007", False),
        ("X - Y", "X + Y", False),
        ("] )", ") ]", False),
        ("किताब", "कातिब", False),
        ("3 May 1999", "3", False),
    ],
)
def test_texts_match_however_they_are_spelled(answer, gold, right):
    assert matches([("text", answer, gold, "")]) == [right]


@pytest.mark.parametrize(
    ("answers", "kind"),
    [
        (["A", "C"], "letter"),
        (["yes"], "label"),
        (["18", "1,250.5"], "number"),
        (["007", "123"], "text"),
        (["\\sqrt{2}", "4"], "mathematics"),
        (["Oslo", "x^2", "the Nile"], "text"),
        (["SELECT 1\nFROM t"], "passage"),
    ],
)
def test_a_form_follows_from_a_sets_answers(answers, kind):
    assert Form().fitted(answers).kind == kind
