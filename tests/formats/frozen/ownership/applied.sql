BEGIN TRANSACTION;
CREATE TABLE applied (resource TEXT PRIMARY KEY, document TEXT NOT NULL);
INSERT INTO "applied" VALUES('ModelSource/chat','{"file":"/project/resources.yaml","digests":{"metadata":{"labels":{},"annotations":{}},"spec":{"tuning":{},"source":{"uri":"540456881442333d"}}}}');
INSERT INTO "applied" VALUES('RepairRequest/gone','{"file":"/project/resources.yaml","digests":{"metadata":{"labels":{},"annotations":{}},"spec":{"model":"dff0bd1de0982319","question":"c42662f3503a5974","answer":"55923f805984eb75","lookup":"fcbcf165908dd18a"}}}');
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "facts" VALUES('installation','de9e75aaa62c9a5c');
CREATE TABLE resources (
            kind TEXT, name TEXT, document TEXT NOT NULL, PRIMARY KEY (kind, name));
INSERT INTO "resources" VALUES('ModelSource','chat','{"apiVersion":"errata.dev/v1alpha1","metadata":{"name":"chat","uid":"5657faa2-5acf-4949-bee1-85be90cc17b2","generation":1,"resourceVersion":"ac5b9cf4b2574a1abfc4c829dea1c423","creationTimestamp":"2027-01-02T17:34:49.210202Z"},"kind":"ModelSource","spec":{"source":{"uri":"hf://org/model"},"runtime":{"engine":"llama.cpp","args":[],"contextSize":8192,"thinking":false,"promptCache":false,"replicas":1,"maxTokens":2048,"queueSeconds":120},"training":{"device":"auto","recipe":"targeted","deadlineSeconds":3600,"shardSize":16,"parallel":1},"steps":{},"validation":{"controls":[]},"evidence":{"library":{"configMaps":[],"folders":[]},"web":{"enabled":true,"backends":[],"region":"us-en"}},"routing":{"wrappers":[],"judge":"auto","whenUnsure":"base"},"baseChange":"overlap","tuning":{"settings":{"heldOutPercent":20,"minHeldOut":20,"maxPairs":10000,"epochs":3,"learningRate":0.0002,"rank":16,"beta":0.1}},"suspend":false},"status":{"conditions":[],"lastRevision":0,"repairs":0,"replicas":0,"readyReplicas":0}}');
COMMIT;
PRAGMA user_version = 2;
