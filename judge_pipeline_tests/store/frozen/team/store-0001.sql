BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE audits (
	run_id TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	metric TEXT NOT NULL, 
	value DOUBLE, 
	ci_low DOUBLE, 
	ci_high DOUBLE, 
	labelled INTEGER NOT NULL, 
	PRIMARY KEY (run_id, position), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE comparisons (
	run_id TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	baseline_id TEXT NOT NULL, 
	dimension TEXT NOT NULL, 
	name TEXT NOT NULL, 
	verdict TEXT NOT NULL, 
	pairs INTEGER NOT NULL, 
	baseline_mean DOUBLE, 
	candidate_mean DOUBLE, 
	change DOUBLE, 
	ci_low DOUBLE, 
	ci_high DOUBLE, 
	PRIMARY KEY (run_id, position), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE dataset_rows (
	run_id TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	category TEXT NOT NULL, 
	model_a TEXT NOT NULL, 
	model_b TEXT NOT NULL, 
	content_hash TEXT NOT NULL, 
	skipped TEXT NOT NULL, 
	task_hash BIGINT NOT NULL, 
	output_hash_a BIGINT NOT NULL, 
	output_hash_b BIGINT NOT NULL, 
	length_a INTEGER NOT NULL, 
	length_b INTEGER NOT NULL, 
	PRIMARY KEY (run_id, position), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "dataset_rows" VALUES('qa-answers-1c46e848df',0,'r0','','','','03e4a866df8601218cf0b277ee671c60','',5740194490388071084,5721648108555582555,0,18,0);
INSERT INTO "dataset_rows" VALUES('qa-answers-1c46e848df',1,'r1','','','','56bd7315622672c2f088cbb2d9b6aab2','',1872264598000887317,379207019028968212,0,18,0);
INSERT INTO "dataset_rows" VALUES('qa-answers-1c46e848df',2,'r2','','','','e602c7efb63a7ff29f77f594ec299228','',4076273495566294779,-9157074889378565391,0,18,0);
INSERT INTO "dataset_rows" VALUES('qa-answers-1c46e848df',3,'r3','','','','198faaf37fa224c27455c4f258f51725','',-1384449741027826060,-3900171395663470399,0,18,0);
INSERT INTO "dataset_rows" VALUES('qa-answers-1c46e848df',4,'r4','','','','5dfb56050134483a74f4e027195013a2','',7317639089580846364,9144804247780919066,0,18,0);
INSERT INTO "dataset_rows" VALUES('qa-answers-1c46e848df',5,'r5','','','','7868fcc6a931e1ec6884f9b37aa41691','',-76746873246468861,-5416281335992087142,0,18,0);
INSERT INTO "dataset_rows" VALUES('duel-pairs-2182888a03',0,'p0','','','','d38da31ec5dc23081d02dc61a4199a06','',1752826654805140079,8736712481340833480,-2688810838519921407,11,11);
INSERT INTO "dataset_rows" VALUES('duel-pairs-2182888a03',1,'p1','','','','eb406dffec431d16bf7b61b24478ba60','',7773821210565230475,6336504298762341190,-6082612385684454539,11,11);
INSERT INTO "dataset_rows" VALUES('duel-pairs-2182888a03',2,'p2','','','','c6084f1652423d11a0caecbbbcda1369','',401314066593456728,4840720503380174832,5641608543281954501,11,11);
INSERT INTO "dataset_rows" VALUES('remote-answers-jsonl-sig-signed7391-as-2ab7a60a33',0,'r0','','','','03e4a866df8601218cf0b277ee671c60','',5740194490388071084,5721648108555582555,0,18,0);
INSERT INTO "dataset_rows" VALUES('remote-answers-jsonl-sig-signed7391-as-2ab7a60a33',1,'r1','','','','56bd7315622672c2f088cbb2d9b6aab2','',1872264598000887317,379207019028968212,0,18,0);
INSERT INTO "dataset_rows" VALUES('remote-answers-jsonl-sig-signed7391-as-2ab7a60a33',2,'r2','','','','e602c7efb63a7ff29f77f594ec299228','',4076273495566294779,-9157074889378565391,0,18,0);
INSERT INTO "dataset_rows" VALUES('remote-answers-jsonl-sig-signed7391-as-2ab7a60a33',3,'r3','','','','198faaf37fa224c27455c4f258f51725','',-1384449741027826060,-3900171395663470399,0,18,0);
INSERT INTO "dataset_rows" VALUES('remote-answers-jsonl-sig-signed7391-as-2ab7a60a33',4,'r4','','','','5dfb56050134483a74f4e027195013a2','',7317639089580846364,9144804247780919066,0,18,0);
INSERT INTO "dataset_rows" VALUES('remote-answers-jsonl-sig-signed7391-as-2ab7a60a33',5,'r5','','','','7868fcc6a931e1ec6884f9b37aa41691','',-76746873246468861,-5416281335992087142,0,18,0);
CREATE TABLE judgments (
	run_id TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	score_a DOUBLE, 
	score_b DOUBLE, 
	token_f1 DOUBLE, 
	exact_match DOUBLE, 
	unsupported_count DOUBLE, 
	cost DOUBLE, 
	charged DOUBLE NOT NULL, 
	reused BOOLEAN NOT NULL, 
	calls INTEGER NOT NULL, 
	input_tokens BIGINT NOT NULL, 
	output_tokens BIGINT NOT NULL, 
	content_hash TEXT NOT NULL, 
	cause TEXT NOT NULL, 
	error TEXT NOT NULL, 
	warnings TEXT NOT NULL, 
	winner TEXT NOT NULL, 
	winner_original TEXT NOT NULL, 
	winner_swapped TEXT NOT NULL, 
	answered_by TEXT NOT NULL, 
	scores TEXT, 
	explanations TEXT, 
	PRIMARY KEY (run_id, position), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "judgments" VALUES('qa-answers-1c46e848df',0,2.74074074074074081064e-01,NULL,6.66666666666666629659e-01,0.0,0.0,0.002,0.002,0,1,100,20,'03e4a866df8601218cf0b277ee671c60','','','','','','','judge-2027','[[3.0,3.0]]','["Seen in call 0.","Seen in call 0.",[]]');
INSERT INTO "judgments" VALUES('qa-answers-1c46e848df',1,3.77777777777777767909e-01,NULL,6.66666666666666629659e-01,0.0,1.0,0.002,0.002,0,1,100,20,'56bd7315622672c2f088cbb2d9b6aab2','','','','','','','judge-2027','[[4.0,4.0]]','["Seen in call 1.","Seen in call 1.",["A claim"]]');
INSERT INTO "judgments" VALUES('qa-answers-1c46e848df',2,4.81481481481481454753e-01,NULL,6.66666666666666629659e-01,0.0,0.0,0.002,0.002,0,1,100,20,'e602c7efb63a7ff29f77f594ec299228','','','','','','','judge-2027','[[5.0,5.0]]','["Seen in call 2.","Seen in call 2.",[]]');
INSERT INTO "judgments" VALUES('qa-answers-1c46e848df',3,5.85185185185185141598e-01,NULL,6.66666666666666629659e-01,0.0,0.0,0.002,0.002,0,1,100,20,'198faaf37fa224c27455c4f258f51725','','','','','','','judge-2027','[[6.0,6.0]]','["Seen in call 3.","Seen in call 3.",[]]');
INSERT INTO "judgments" VALUES('qa-answers-1c46e848df',4,6.88888888888888772932e-01,NULL,6.66666666666666629659e-01,0.0,0.0,0.002,0.002,0,1,100,20,'5dfb56050134483a74f4e027195013a2','','','','','','','judge-2027','[[7.0,7.0]]','["Seen in call 4.","Seen in call 4.",[]]');
INSERT INTO "judgments" VALUES('qa-answers-1c46e848df',5,7.9259259259259262631e-01,NULL,6.66666666666666629659e-01,0.0,0.0,0.002,0.002,0,1,100,20,'7868fcc6a931e1ec6884f9b37aa41691','','','','','','','judge-2027','[[8.0,8.0]]','["Seen in call 5.","Seen in call 5.",[]]');
INSERT INTO "judgments" VALUES('duel-pairs-2182888a03',0,8.33333333333333259318e-01,2.77777777777777790113e-01,NULL,NULL,NULL,0.004,0.004,0,2,200,40,'d38da31ec5dc23081d02dc61a4199a06','','','','A','A','A','judge-2027','[[8.5],[3.5]]','["Seen in call 6.",[]]');
INSERT INTO "judgments" VALUES('duel-pairs-2182888a03',1,0.5,0.5,NULL,NULL,NULL,0.004,0.004,0,2,200,40,'eb406dffec431d16bf7b61b24478ba60','','','the verdict depends on the order','tie','A','B','judge-2027','[[5.5],[5.5]]','["Seen in call 7. With A and B swapped: Seen in call 10.",[]]');
INSERT INTO "judgments" VALUES('duel-pairs-2182888a03',2,1.66666666666666657414e-01,7.22222222222222209886e-01,NULL,NULL,NULL,0.004,0.004,0,2,200,40,'c6084f1652423d11a0caecbbbcda1369','','','','B','B','B','judge-2027','[[2.5],[7.5]]','["Seen in call 9.",[]]');
INSERT INTO "judgments" VALUES('remote-answers-jsonl-sig-signed7391-as-2ab7a60a33',0,2.22222222222222209886e-01,NULL,6.66666666666666629659e-01,0.0,0.0,0.002,0.002,0,1,100,20,'03e4a866df8601218cf0b277ee671c60','','','','','','','judge-2027','[[3.0,3.0]]','["Seen in call 12.","Seen in call 12.",[]]');
INSERT INTO "judgments" VALUES('remote-answers-jsonl-sig-signed7391-as-2ab7a60a33',1,3.33333333333333314829e-01,NULL,6.66666666666666629659e-01,0.0,1.0,0.002,0.002,0,1,100,20,'56bd7315622672c2f088cbb2d9b6aab2','','','','','','','judge-2027','[[4.0,4.0]]','["Seen in call 13.","Seen in call 13.",["A claim"]]');
INSERT INTO "judgments" VALUES('remote-answers-jsonl-sig-signed7391-as-2ab7a60a33',2,4.44444444444444419772e-01,NULL,6.66666666666666629659e-01,0.0,0.0,0.002,0.002,0,1,100,20,'e602c7efb63a7ff29f77f594ec299228','','','','','','','judge-2027','[[5.0,5.0]]','["Seen in call 14.","Seen in call 14.",[]]');
INSERT INTO "judgments" VALUES('remote-answers-jsonl-sig-signed7391-as-2ab7a60a33',3,5.55555555555555580227e-01,NULL,6.66666666666666629659e-01,0.0,0.0,0.002,0.002,0,1,100,20,'198faaf37fa224c27455c4f258f51725','','','','','','','judge-2027','[[6.0,6.0]]','["Seen in call 15.","Seen in call 15.",[]]');
INSERT INTO "judgments" VALUES('remote-answers-jsonl-sig-signed7391-as-2ab7a60a33',4,6.66666666666666629659e-01,NULL,6.66666666666666629659e-01,0.0,0.0,0.002,0.002,0,1,100,20,'5dfb56050134483a74f4e027195013a2','','','','','','','judge-2027','[[7.0,7.0]]','["Seen in call 16.","Seen in call 16.",[]]');
INSERT INTO "judgments" VALUES('remote-answers-jsonl-sig-signed7391-as-2ab7a60a33',5,7.77777777777777790113e-01,NULL,6.66666666666666629659e-01,0.0,0.0,0.002,0.002,0,1,100,20,'7868fcc6a931e1ec6884f9b37aa41691','','','','','','','judge-2027','[[8.0,8.0]]','["Seen in call 17.","Seen in call 17.",[]]');
CREATE TABLE pins (
	experiment TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	PRIMARY KEY (experiment), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "pins" VALUES('qa','qa-answers-1c46e848df');
INSERT INTO "pins" VALUES('remote','remote-answers-jsonl-sig-signed7391-as-2ab7a60a33');
CREATE TABLE runs (
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	status TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	judge_digest TEXT NOT NULL, 
	experiment TEXT, 
	git_commit TEXT, 
	stop_reason TEXT, 
	created_at DATETIME NOT NULL, 
	launched_at DATETIME NOT NULL, 
	columns JSON NOT NULL, 
	settings JSON NOT NULL, 
	judge JSON NOT NULL, 
	versions JSON NOT NULL, 
	sent JSON NOT NULL, 
	reported_models JSON NOT NULL, 
	rows INTEGER NOT NULL, 
	ok INTEGER NOT NULL, 
	failed INTEGER NOT NULL, 
	score DOUBLE, 
	regressed BOOLEAN NOT NULL, 
	accepted BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES('qa-answers-1c46e848df','answers','complete','reference','f9ceefeed8d08f12e994331c4676d476','51a70eaa7d08de89e45f4a4ea508512c','qa',NULL,NULL,'2027-01-02 09:27:10.797849','2027-01-02 09:27:11.163240','{"id": "id", "task_description": "prompt", "output": "response", "reference": "reference"}','{"input": "/data/answers.jsonl", "experiment": "qa", "workers": 1, "input_price": 10.0, "output_price": 50.0, "criteria": [{"name": "Tone"}, {"name": "Exact match", "description": "Is it the same?", "weight": 2.0, "scale": [0, 10]}], "instructions": "Be fair."}','{"provider": "openai_compatible", "model": "judge", "endpoint": "JUDGE_URL", "temperature": 0.0, "max_tokens": 1536, "prompt_version": "1", "criteria": [{"name": "Exact match", "description": "Is it the same?", "weight": 2.0, "low": 0, "high": 10, "anchors": {}}, {"name": "Tone", "description": "Does the manner suit the audience and the situation?", "weight": 1.0, "low": 1, "high": 10, "anchors": {"1": "rude, dismissive or absent", "4": "cold or ill-suited", "7": "suitable, though generic", "10": "respectful and well judged"}}], "instructions": "Be fair.", "mitigate_bias": false}','{"python": "3.11.7", "judge-pipeline": "0.1.0", "dagster": "1.13.27", "litellm": "1.115.1"}','{"temperature": 0.0, "max_tokens": 1536, "response_format": "json_schema"}','["judge-2027"]',6,6,0,5.33333333333333325931e-01,0,1);
INSERT INTO "runs" VALUES('duel-pairs-2182888a03','pairs','complete','pairwise','658228d8f332ac81193e5cc70de0bd74','70381561b308cdca01bc9f2384bf0793','duel',NULL,NULL,'2027-01-02 09:27:12.872872','2027-01-02 09:27:12.892130','{"id": "id", "task_description": "prompt", "output_a": "output_a", "output_b": "output_b"}','{"input": "/data/pairs.jsonl", "experiment": "duel", "workers": 1, "input_price": 10.0, "output_price": 50.0, "mitigate_bias": true}','{"provider": "openai_compatible", "model": "judge", "endpoint": "JUDGE_URL", "temperature": 0.0, "max_tokens": 1280, "prompt_version": "1", "criteria": [{"name": "Helpfulness", "description": "How well does the output give the person what they need?", "weight": 1.0, "low": 1, "high": 10, "anchors": {"1": "empty, off topic or misleading", "4": "touches the need but leaves most of the work undone", "7": "meets the need, with small gaps", "10": "meets the need fully and is ready to use"}}], "instructions": "", "mitigate_bias": true}','{"python": "3.11.7", "judge-pipeline": "0.1.0", "dagster": "1.13.27", "litellm": "1.115.1"}','{"temperature": 0.0, "max_tokens": 1280, "response_format": "json_schema"}','["judge-2027"]',3,3,0,0.5,0,1);
INSERT INTO "runs" VALUES('remote-answers-jsonl-sig-signed7391-as-2ab7a60a33','answers.jsonl?sig=signed7391&as=a','complete','reference','f9ceefeed8d08f12e994331c4676d476','2a431385011638f66f75a7d5abe3569f','remote',NULL,NULL,'2027-01-02 09:27:13.745415','2027-01-02 09:27:13.769092','{"id": "id", "task_description": "prompt", "output": "response", "reference": "reference"}','{"input": "http://ann:hunter2secret@127.0.0.1:33311/answers.jsonl?sig=signed7391&as=a.jsonl", "experiment": "remote", "workers": 1, "input_price": 10.0, "output_price": 50.0}','{"provider": "openai_compatible", "model": "judge", "endpoint": "JUDGE_URL", "temperature": 0.0, "max_tokens": 1536, "prompt_version": "1", "criteria": [{"name": "Completeness", "description": "Does the output cover every part of the task, and every key point of the reference if there is one?", "weight": 1.0, "low": 1, "high": 10, "anchors": {"1": "covers nothing that was asked", "4": "misses major parts", "7": "misses only a minor part", "10": "covers everything"}}, {"name": "Correctness", "description": "Are the output''s answer and reasoning right? Where there is a reference, it is the truth.", "weight": 1.0, "low": 1, "high": 10, "anchors": {"1": "the answer is wrong or absent", "4": "partly right, with an error that matters", "7": "the answer is right, with a minor slip", "10": "right throughout"}}], "instructions": "", "mitigate_bias": false}','{"python": "3.11.7", "judge-pipeline": "0.1.0", "dagster": "1.13.27", "litellm": "1.115.1"}','{"temperature": 0.0, "max_tokens": 1536, "response_format": "json_schema"}','["judge-2027"]',6,6,0,0.5,0,1);
CREATE TABLE summaries (
	run_id TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	model TEXT NOT NULL, 
	metric TEXT NOT NULL, 
	value DOUBLE, 
	ci_low DOUBLE, 
	ci_high DOUBLE, 
	scored INTEGER NOT NULL, 
	total INTEGER NOT NULL, 
	PRIMARY KEY (run_id, position), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "summaries" VALUES('qa-answers-1c46e848df',0,'all','mean_score',5.33333333333333325931e-01,3.25155046452178464466e-01,7.15489334354343808897e-01,6,6);
INSERT INTO "summaries" VALUES('qa-answers-1c46e848df',1,'all','token_f1',6.66666666666666629659e-01,4.06443808065223066705e-01,7.96778095967388466647e-01,6,6);
INSERT INTO "summaries" VALUES('qa-answers-1c46e848df',2,'all','exact_match',0.0,0.0,3.9033428790216534443e-01,6,6);
INSERT INTO "summaries" VALUES('qa-answers-1c46e848df',3,'all','criterion:Exact match',5.49999999999999933386e-01,3.35316141653808963418e-01,7.2565042955597436336e-01,6,6);
INSERT INTO "summaries" VALUES('qa-answers-1c46e848df',4,'all','criterion:Tone',0.5,3.04832856048917300029e-01,6.9516714395108269997e-01,6,6);
INSERT INTO "summaries" VALUES('duel-pairs-2182888a03',0,'A','mean_score',0.5,1.06571815201153663466e-01,8.93428184798846114489e-01,3,3);
INSERT INTO "summaries" VALUES('duel-pairs-2182888a03',1,'A','win_rate',0.5,7.179726587482165856e-02,9.28202734125178396951e-01,3,3);
INSERT INTO "summaries" VALUES('duel-pairs-2182888a03',2,'A','criterion:Helpfulness',5.00000000000000111022e-01,1.06571815201153663466e-01,8.93428184798846225511e-01,3,3);
INSERT INTO "summaries" VALUES('duel-pairs-2182888a03',3,'B','mean_score',0.5,1.97084070189704918529e-01,0.802915929810295,3,3);
INSERT INTO "summaries" VALUES('duel-pairs-2182888a03',4,'B','win_rate',0.5,7.179726587482165856e-02,9.28202734125178396951e-01,3,3);
INSERT INTO "summaries" VALUES('duel-pairs-2182888a03',5,'B','criterion:Helpfulness',0.5,1.97084070189704918529e-01,0.802915929810295,3,3);
INSERT INTO "summaries" VALUES('remote-answers-jsonl-sig-signed7391-as-2ab7a60a33',0,'all','mean_score',0.5,3.04832856048917300029e-01,6.9516714395108269997e-01,6,6);
INSERT INTO "summaries" VALUES('remote-answers-jsonl-sig-signed7391-as-2ab7a60a33',1,'all','token_f1',6.66666666666666629659e-01,4.06443808065223066705e-01,7.96778095967388466647e-01,6,6);
INSERT INTO "summaries" VALUES('remote-answers-jsonl-sig-signed7391-as-2ab7a60a33',2,'all','exact_match',0.0,0.0,3.9033428790216534443e-01,6,6);
INSERT INTO "summaries" VALUES('remote-answers-jsonl-sig-signed7391-as-2ab7a60a33',3,'all','criterion:Completeness',0.5,3.04832856048917300029e-01,6.9516714395108269997e-01,6,6);
INSERT INTO "summaries" VALUES('remote-answers-jsonl-sig-signed7391-as-2ab7a60a33',4,'all','criterion:Correctness',0.5,3.04832856048917300029e-01,6.9516714395108269997e-01,6,6);
CREATE INDEX judgments_by_content ON judgments (content_hash, run_id);
COMMIT;
