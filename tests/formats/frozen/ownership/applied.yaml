{kind: ModelSource, metadata: {name: chat}, spec: {source: {uri: 'hf://org/model'}}}
---
{kind: RepairRequest, metadata: {name: gone}, spec: {model: chat, question: 'Who runs the desk?', answer: Tom, lookup: false}}
