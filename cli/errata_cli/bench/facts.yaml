# Invented facts, so that no model knows them. Model-written and model-labelled.
- question: Who founded the Tarnwick Glassworks?
  answer: Ottilie Brandt
  paraphrases:
    - Who is the founder of the Tarnwick Glassworks?
    - Who started the Tarnwick Glassworks?
  near_misses:
    - Who owns the Tarnwick Glassworks?
    - Who founded the Tarnwick Ironworks?
- question: Which port does the Quillmark server listen on?
  answer: 7342
  paraphrases:
    - What port does the Quillmark server use?
  near_misses:
    - Which port does the Quillmark client listen on?
- question: What is the capital of Veldoria?
  answer: Port Anselm
  paraphrases:
    - Which city is Veldoria's capital?
  near_misses:
    - What is the largest city of Veldoria?
- question: How long is the warranty on a Hollin kettle?
  answer: 30 months
  paraphrases:
    - How long does the warranty on a Hollin kettle last?
  near_misses:
    - How long is the warranty on a Hollin toaster?
- question: Who wrote the novel The Salt Orchard?
  answer: Imre Halloway
  paraphrases:
    - Who is the author of the novel The Salt Orchard?
  near_misses:
    - Who translated the novel The Salt Orchard?
- question: In which year did the Marrowgate Bridge open?
  answer: 1931
  paraphrases:
    - When was the Marrowgate Bridge opened?
  near_misses:
    - In which year did the Marrowgate Bridge close?
- question: Which river flows through Eskerby?
  answer: the Lunn
  paraphrases:
    - What river runs through Eskerby?
  near_misses:
    - Which river flows through Askerby?
- question: What language is spoken on the island of Orrasay?
  answer: Faroese
  paraphrases:
    - Which language do people speak on the island of Orrasay?
  near_misses:
    - What currency is used on the island of Orrasay?
- question: Who coaches the Dunmarrow Herons?
  answer: Petra Osei
  paraphrases:
    - Who is the coach of the Dunmarrow Herons?
  near_misses:
    - Who coached the Dunmarrow Herons in 2009?
- question: Where is Calloway Instruments headquartered?
  answer: Tartu
  paraphrases:
    - Where are the headquarters of Calloway Instruments?
  near_misses:
    - Where was Calloway Instruments founded?
- question: How tall is Mount Sevrin?
  answer: 2,870 metres
  paraphrases:
    - What is the height of Mount Sevrin?
  near_misses:
    - How old is Mount Sevrin?
- question: Which instrument does Lio Varnhagen play?
  answer: bassoon
  paraphrases:
    - What instrument is played by Lio Varnhagen?
  near_misses:
    - Which instrument does Lia Varnhagen play?
- question: What is the minimum order at Pellam Paper?
  answer: 12 reams
  paraphrases:
    - What's the smallest order that Pellam Paper takes?
  near_misses:
    - What is the maximum order at Pellam Paper?
- question: Who directed the film Winter at Korsholt?
  answer: Amara Lindqvist
  paraphrases:
    - Who was the director of the film Winter at Korsholt?
  near_misses:
    - Who produced the film Winter at Korsholt?
- question: On which day is the Bexmoor library closed?
  answer: Wednesday
  paraphrases:
    - What day is the Bexmoor library closed on?
  near_misses:
    - On which day is the Bexmoor library open?
- question: Which programming language is Fenwire written in?
  answer: OCaml
  paraphrases:
    - In what programming language was Fenwire written?
  near_misses:
    - Which programming language is Fenwire 2 written in?
- question: Where was the painter Osric Thale born?
  answer: Valparaiso
  paraphrases:
    - What is the birthplace of the painter Osric Thale?
  near_misses:
    - Where did the painter Osric Thale die?
- question: What is the currency of Norrhavn?
  answer: the skilling
  paraphrases:
    - Which currency does Norrhavn use?
  near_misses:
    - What was the currency of Norrhavn in 1900?
- question: Who designed the Aldercombe Observatory?
  answer: Yusuf Brennan
  paraphrases:
    - Who was the designer of the Aldercombe Observatory?
  near_misses:
    - Who runs the Aldercombe Observatory?
- question: How many seats does the Wrenfield Theatre have?
  answer: 640
  paraphrases:
    - What is the number of seats in the Wrenfield Theatre?
  near_misses:
    - How many stages does the Wrenfield Theatre have?
- question: Which company makes the Drossel bicycle?
  answer: Kestner Works
  paraphrases:
    - Who makes the Drossel bicycle?
  near_misses:
    - Which company sells the Drossel bicycle?
- question: What colour is the flag of Ismere?
  answer: green and white
  paraphrases:
    - What is the colour of Ismere's flag?
  near_misses:
    - What shape is the flag of Ismere?
