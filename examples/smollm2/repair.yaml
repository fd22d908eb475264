# If the model gives this answer already, the request ends as Skipped.
apiVersion: errata.dev/v1alpha1
kind: RepairRequest
metadata:
  name: second-on-the-moon
spec:
  model: chat
  question: Who was the second person to walk on the Moon?
  answer: Buzz Aldrin
  paraphrases:
    - Who walked on the Moon second?
