"""A question, its reference answer, right responses and wrong ones."""

OTHERS = ["Omar lives in Leeds", "Lena likes rye bread", "Omar has two cats", "Lena moved to Ghent"]
SOLD = "Ida sold a cello"

WORDINGS = [
    (
        "What did Omar plant?",
        "Cherry tomatoes",
        [
            "While not explicitly mentioned, Omar seems to have planted cherry tomatoes.",
            "Cherry tomatoes (the variety is not specified).",
            "I'm not sure, maybe cherry tomatoes.",
            "Not only basil, but cherry tomatoes too.",
        ],
        ["Basil, not cherry tomatoes.", "There is no mention of basil, cherry tomatoes or mint."],
    ),
    ("How many coins has Omar?", "2000", ["Two thousand", "2,000"], ["Two"]),
    ("How many coins has Omar?", "24", ["Two dozen"], ["A dozen"]),
    ("How many fans has Omar?", "2.5 million", ["two and a half million", "2,500,000"], ["2.5"]),
    ("How long was the hike?", "3.5 hours", ["Three and a half hours"], ["3.5 days"]),
    ("In which year was Omar born?", "1987", ["Nineteen eighty-seven"], ["Nineteen ninety-seven"]),
    (
        "What number of dogs has Omar?",
        "3",
        ["Three, as of 3 May."],
        ["He walked them on the 3rd.", "He got one on 3/14.", "On the third of June.", "June 1-3"],
    ),
    ("Which language does Omar use?", "C#", ["C sharp"], ["C", "C++"]),
    ("Which languages does Omar use?", "R and Go", ["Go and R"], ["Go"]),
    ("Which music does Omar like?", "R&B", ["R and B"], ["Rock"]),
    ("Which grade did Omar get?", "A+", ["He got an A+."], ["A-", "He got a C."]),
    ("Which framework does Omar use?", "Node.js", ["NodeJS"], ["Vue.js"]),
    ("Which tag did I use?", "#RunForRivers", ["You used run for rivers."], ["#RunForLakes"]),
    ("What did I play after 9. e4 e5?", "10. O-O", ["O-O"], ["O-O-O"]),
    ("What does Omar drink?", "Green tea", ["Tea"], ["Black tea", "Green juice"]),
    ("What did Omar adopt?", "A fluffy rabbit", ["A rabbit"], ["A fluffy kitten"]),
    (
        "Which did Omar do first, the marathon or the course?",
        "The marathon",
        ["Before the course, he ran the marathon.", "The course was later; the marathon first."],
        ["Before the marathon, he did the course.", "Either the marathon or the course."],
    ),
    (
        "Does Omar prefer tea or coffee?",
        "Coffee",
        ["He prefers coffee over tea.", "He dislikes tea and prefers coffee."],
        ["He doesn't like coffee; he prefers tea.", "Both coffee and tea."],
    ),
    ("Who is older, Omar or Lena?", "Lena", ["Omar is younger than Lena."], ["Lena is younger."]),
    (
        "Between the piano and the violin, which did Omar learn first?",
        "The violin",
        ["The violin, before the piano."],
        ["The piano came first, before the violin."],
    ),
    (
        "Which instrument is played?",
        "Cello",
        [". ".join([*OTHERS, "Based on this, Omar plays the cello."])],
        [
            *(joint.join([*OTHERS[:2], SOLD, *OTHERS[2:]]) for joint in (", ", " | ", " and ")),
            ". ".join([SOLD, *OTHERS]),
            "Piano, violin, cello, flute or harp.",
        ],
    ),
]
