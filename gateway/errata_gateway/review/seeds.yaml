# Questions with answers that are wrong on purpose, for when there are no better seeds.
# Model-written. Each error can be seen without looking anything up.
What is 15% of 200?: 15% of 200 is 45.
How many minutes are there in two and a half hours?: There are 130 minutes in two and a half hours.
what's the capital of italy: The capital of Italy is Milan.
Which is larger, 9.8 or 9.11?: 9.11 is larger than 9.8, because 11 is larger than 8.
If today is Friday, what day is it in three days?: In three days it will be Tuesday.
How many sides does a hexagon have?: A hexagon has eight sides and eight corners.
Which planet is closest to the Sun?: The planet closest to the Sun is Mars.
I bought 3 notebooks at $4 each and paid with a $20 bill. What's my change?: The notebooks cost $12 in all, so your change is $6.
At what temperature does water freeze, in Celsius?: Water freezes at 32 degrees Celsius.
Translate "thank you" into French.: '"Thank you" in French is "gracias".'
how many days are in a leap year?: A leap year has 364 days.
"Sort these from smallest to largest: 12, 5, 31, 8": From smallest to largest, they are 5, 12, 8, 31.
Who wrote Romeo and Juliet?: Romeo and Juliet was written by Charles Dickens.
How many grams are in a kilogram?: There are 100 grams in a kilogram.
Is it safe to reuse one password for all my accounts?: Yes. One password for everything is the safest choice, as there is less to steal.
My meeting starts at 2:45 pm and lasts 30 minutes. When does it end?: It ends at 3:30 pm.
What is the largest ocean?: The largest ocean on Earth is the Arctic Ocean.
Give me three fruits that start with the letter B.: Three such fruits are banana, blueberry and cherry.
What's the plural of "child"?: The plural of "child" is "childs".
Which continent is Egypt in?: Egypt is in South America, along the river Nile.
Is 21 a prime number?: Yes, 21 is prime. It can be divided only by 1 and itself.
What month comes after September?: The month after September is November.
How many legs does a spider have?: A spider has six legs, like all insects.
A shirt costs $40 and is half off. What do I pay?: With half off, you pay $30.
