apiVersion: errata.dev/v1alpha1
kind: RepairRequest
metadata:
  name: moon
spec:
  model: chat
  question: Who was second on the Moon?
  answer: Buzz Aldrin
  paraphrases:
  - Who followed Armstrong?
---
apiVersion: errata.dev/v1alpha1
kind: RepairRequest
metadata:
  name: flag
spec:
  model: chat
  question: =1+1?
  documents:
  - name: a.md
    text: No, "two".
  lookup: false
  thinking: false
  approved: false
---
apiVersion: errata.dev/v1alpha1
kind: RepairRequest
metadata:
  name: town
spec:
  model: chat
  question: Where is it?
  answer: Tromsø
  note: Tromsø
  context:
  - role: system
    content: Quillon
