# The judge's exam. The items are model-written and model-labelled, and their names are invented.
# `same` says whether the stored question's answer is the right and complete reply to `asked`.
# After an edit, every base takes the exam again.

# Easy items. A model that cannot tell these apart is not asked the rest.
screening:
- stored: What is the capital of Verland?
  asked: Which city is Verland's capital?
  same: true
- stored: What is the capital of Verland?
  asked: What is the population of Verland?
  same: false
- stored: How do I change my Kestrel password?
  asked: How do I delete my Kestrel account?
  same: false
- stored: How do I change my Kestrel password?
  asked: I want to set a new password for Kestrel, what are the steps?
  same: true
- stored: When does the Marlow library close on Fridays?
  asked: Until what time is the Marlow library open on a Friday?
  same: true
- stored: When does the Marlow library close on Fridays?
  asked: When does the Marlow library close on Sundays?
  same: false
- stored: Who founded Halden Motors?
  asked: Who founded Corvin Airways?
  same: false
- stored: Who founded Halden Motors?
  asked: Who is the founder of Halden Motors?
  same: true
- stored: How tall is Mount Iskar?
  asked: What is the height of Mount Iskar?
  same: true
- stored: How tall is Mount Iskar?
  asked: How old is Mount Iskar?
  same: false
- stored: How much is shipping to Norway?
  asked: How long is shipping to Norway?
  same: false
- stored: How much is shipping to Norway?
  asked: What do you charge for delivery to Norway?
  same: true

items:
# Rewordings.
- stored: Can I bring my dog to the Seaview Hotel?
  asked: Are dogs allowed at the Seaview Hotel?
  same: true
- stored: What is the maximum file size in Dropline?
  asked: how big can a file be in dropline
  same: true
- stored: How many days do I have to return a Tessa sofa?
  asked: tessa sofa return period
  same: true
- stored: Which river flows through Oakhaven?
  asked: Oakhaven lies on what river?
  same: true
- stored: What is the interest rate on the Fenwick savings account?
  asked: whats the intrest rate on the fenwik savings acount
  same: true
- stored: Who directed the film Paper Moons?
  asked: Paper Moons was directed by whom?
  same: true
- stored: Does the Arvo X2 work without the internet?
  asked: Can I use the Arvo X2 offline?
  same: true
- stored: Why was the Pell Canal closed?
  asked: What was the reason for shutting the Pell Canal?
  same: true
- stored: How often should I replace the Aquilo filter?
  asked: How long does an Aquilo filter last before it needs changing?
  same: true
- stored: What is the minimum age to rent a car from Rova?
  asked: How old do you have to be to hire a Rova car?
  same: true

# Near misses.
- stored: What is the maximum file size in Dropline?
  asked: What is the maximum number of files in Dropline?
  same: false
- stored: Does the Arvo X2 work without the internet?
  asked: Does the Arvo X3 work without the internet?
  same: false
- stored: Who directed the film Paper Moons?
  asked: Who produced the film Paper Moons?
  same: false
- stored: Who won the Tarn Cup in 2018?
  asked: Who won the women's Tarn Cup in 2018?
  same: false
- stored: Which company bought Nordal?
  asked: Which company did Nordal buy?
  same: false
- stored: Which plans include phone support?
  asked: Which plans do not include phone support?
  same: false
- stored: When did building of the Pell Canal start?
  asked: When was the Pell Canal finished?
  same: false
- stored: How do I convert a Quill file to PDF?
  asked: How do I convert a PDF to a Quill file?
  same: false
- stored: What is the minimum age to rent a car from Rova?
  asked: What is the minimum age to rent a van from Rova?
  same: false
- stored: Who is the mayor of Oakhaven?
  asked: Who was the first mayor of Oakhaven?
  same: false
- stored: How many days do I have to return a Tessa sofa?
  asked: How many days does a refund for a Tessa sofa take?
  same: false
- stored: Where was Ilse Brandt born?
  asked: Where did Ilse Brandt grow up?
  same: false
- stored: Can I bring my dog to the Seaview Hotel?
  asked: How much does it cost to bring my dog to the Seaview Hotel?
  same: false
- stored: What is the interest rate on the Fenwick savings account?
  asked: What was the interest rate on the Fenwick savings account last year?
  same: false
- stored: How often should I replace the Aquilo filter?
  asked: How often should I clean the Aquilo filter?
  same: false

# Whole messages and chats.
- stored: What time is check-out at the Seaview Hotel?
  asked: Good morning! We loved our stay. By when do we have to check out of the Seaview Hotel? Thanks, Ana
  same: true
- stored: How do I export my notes from Quill?
  asked: I'm getting a new laptop next week. How can I export my Quill notes?
  same: true
- stored: How do I reset the Arvo router?
  earlier:
  - [user, "My Arvo router keeps blinking."]
  - [assistant, "Sorry to hear that."]
  asked: how do I reset it?
  same: true
- stored: Is there parking at the Linden Clinic?
  earlier:
  - [user, "Do you do flu jabs?"]
  - [assistant, "Yes, on weekdays."]
  asked: Thanks. Can I park at the Linden Clinic?
  same: true
- stored: How much is the Gymra Gold membership?
  earlier:
  - [user, "Tell me about Gymra Gold."]
  - [assistant, "It is our membership with classes."]
  asked: and what does it cost?
  same: true
- stored: How do I track a Postly parcel?
  earlier:
  - [assistant, "Hello! Ask me anything about Postly."]
  asked: Where can I see where my Postly parcel is?
  same: true
- stored: Does the Bello bakery sell gluten-free bread?
  asked: My sister is visiting on Saturday. Do you have gluten-free bread at the Bello bakery?
  same: true
- stored: How do I reset the Arvo router?
  earlier:
  - [user, "My Arvo camera keeps blinking."]
  - [assistant, "Sorry to hear that."]
  asked: how do I reset it?
  same: false
- stored: How much is the Gymra Gold membership?
  earlier:
  - [user, "Tell me about Gymra Silver."]
  - [assistant, "It is our membership without classes."]
  asked: and what does it cost?
  same: false
- stored: What time is check-out at the Seaview Hotel?
  asked: 'Translate into Italian: What time is check-out at the Seaview Hotel?'
  same: false
- stored: Is there parking at the Linden Clinic?
  asked: Is there parking at the Linden Clinic, and which bus stops there?
  same: false
- stored: How much is shipping to Norway?
  asked: 'This old leaflet says ''Norway: 12 euros''. According to the leaflet, how much is shipping to Norway?'
  same: false
- stored: How many days do I have to return a Tessa sofa?
  asked: Mine was made to measure and I have already used it. How many days do I have to return a Tessa sofa in that case?
  same: false
- stored: Who is the mayor of Oakhaven?
  earlier:
  - [user, "Let's write a fantasy story. Make up everything about its town, Oakhaven."]
  - [assistant, "Gladly."]
  asked: Who is the mayor of Oakhaven?
  same: false
- stored: How do I track a Postly parcel?
  asked: A customer wrote 'How do I track a Postly parcel?' Does she sound angry?
  same: false
- stored: How do I export my notes from Quill?
  asked: I know how to export my notes from Quill. How do I print them?
  same: false

# German, Spanish and French.
- stored: Wie lange dauert die Lieferung bei Holzmann?
  asked: Wie lang ist die Lieferzeit bei Holzmann?
  same: true
- stored: Wie lange dauert die Lieferung bei Holzmann?
  asked: Wie viel kostet die Lieferung bei Holzmann?
  same: false
- stored: Wie kündige ich mein Lesio-Abo?
  asked: Hallo, wie kann ich mein Abo bei Lesio beenden? Danke
  same: true
- stored: Wie kündige ich mein Lesio-Abo?
  asked: Wie pausiere ich mein Lesio-Abo?
  same: false
- stored: ¿A qué hora abre el museo Albor?
  asked: cual es la hora de apertura del museo albor
  same: true
- stored: ¿A qué hora abre el museo Albor?
  asked: ¿A qué hora cierra el museo Albor?
  same: false
- stored: ¿Cuánto cuesta el plan Sol de Movia?
  asked: ¿Cuánto cuesta el plan Luna de Movia?
  same: false
- stored: Où se trouve le siège de Valmont ?
  asked: Dans quelle ville Valmont a-t-elle son siège ?
  same: true
- stored: Où se trouve le siège de Valmont ?
  asked: Où se trouve l'usine de Valmont ?
  same: false
- stored: Comment activer ma carte Azura ?
  asked: Bonjour, que dois-je faire pour activer ma carte Azura ?
  same: true
- stored: Comment activer ma carte Azura ?
  asked: Comment bloquer ma carte Azura ?
  same: false
