// Keys, countdowns and sending forms in place. Every form also works without any of this.
import "./drafts.js";
import "./forms.js";
import "./keys.js";
import "./matches.js";
import "./refresh.js";
import "./review.js";
