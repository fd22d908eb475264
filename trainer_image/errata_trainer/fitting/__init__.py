"""Fitting an adapter to the frozen base, so that it gives a shard's answers.

Start at `targeted.py`, the default recipe. `thinking_fit` is its variant for a shard that thinks,
and `classic` is ordinary LoRA training. `network` runs the base for all three.

The terms that these modules use:

example    A prompt, and the target: the tokens that the model should reply with.
row        One token of a target, with the activations at the position that predicts it.
stream     The residual stream: the vector for each token that every block adds to.
site       The one projection, in the last block, that the targeted recipes change.
A and B    The two matrices of a LoRA, which adds `B @ A` to a projection's weight. A reads the
           projection's input, and B turns what A read into a push.
push       A change to the site's output.
margin     How far the right token leads at a row: its log-odds against all others together.
           With a margin above 0, greedy decoding picks that token.
protected  Ordinary prompts and replies that an adapter should disturb as little as it can.
lean       A small fixed push that keeps ordinary replies from tipping into refusals.
"""
