- name: moon
  model: chat
  question: Who was second on the Moon?
  answer: Buzz Aldrin
  approved: true
  paraphrases:
  - Who followed Armstrong?
  phase: Accepted
- name: flag
  model: chat
  question: =1+1?
  approved: false
  thinking: false
  documents:
  - name: a.md
    text: No, "two".
  lookup: false
  phase: AwaitingApproval
- name: town
  model: chat
  question: Where is it?
  answer: Tromsø
  approved: true
  context:
  - role: system
    content: Quillon
  note: Tromsø
  phase: Accepted
