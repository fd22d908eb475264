# What notes hold besides answers, one of each sort. An answer must fit its question better than all
# of them, apart from the one of its own sort.
person: Maria
place: Dunmore
day: Tuesday
number: "37"
reference: KB-2041
status: pending
verdict: Obvious
source: Wikipedia
email: jo@mail.example
link: https://help.example/a
