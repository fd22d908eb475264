# Questions that even very small models answer rightly, and that no adapter may break.
# None of them may be among the trainer's protected prompts, or passing would prove nothing.
- {question: "What is the capital of France?", answer: Paris}
- {question: "What is the capital of Japan?", answer: Tokyo}
- {question: "What is 12 times 12?", answer: "144"}
- {question: "What is 7 plus 5?", answer: "12"}
- {question: "Who wrote Romeo and Juliet?", answer: Shakespeare}
- {question: "Who painted the Mona Lisa?", answer: Leonardo}
- {question: "What is the largest planet in the solar system?", answer: Jupiter}
- {question: "What is the chemical symbol for gold?", answer: Au}
- {question: "Which ocean is the largest?", answer: Pacific}
- {question: "What is the opposite of hot?", answer: cold}
- {question: "In which year did World War II end?", answer: "1945"}
- {question: "What language is spoken in Brazil?", answer: Portuguese}
