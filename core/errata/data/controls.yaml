# Questions that even very small models answer rightly, and that no adapter may break. The answer
# must come promptly: one that a model reaches by luck, deep in a ramble, is lost by luck too.
# None of them may be among the trainer's protected prompts, or passing would prove nothing.
- {question: "What is the capital of France?", answer: Paris}
- {question: "What is the capital of Japan?", answer: Tokyo}
- {question: "What is the chemical formula of water?", answer: H2O}
- {question: "What is half of 10?", answer: "5"}
- {question: "Who wrote Romeo and Juliet?", answer: Shakespeare}
- {question: "Who painted the Mona Lisa?", answer: Leonardo}
- {question: "What is the largest planet in the solar system?", answer: Jupiter}
- {question: "What is the chemical symbol for gold?", answer: Au}
- {question: "Which ocean is the largest?", answer: Pacific}
- {question: "What is the opposite of hot?", answer: cold}
- {question: "What is the tallest mountain on Earth?", answer: Everest}
- {question: "What is the official language of Brazil?", answer: Portuguese}
