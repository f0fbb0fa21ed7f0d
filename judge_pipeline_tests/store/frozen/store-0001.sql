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
INSERT INTO "audits" VALUES('qa-v2-990e773e29',0,'spearman',1.0,-1.0,1.0,3);
INSERT INTO "audits" VALUES('qa-v2-990e773e29',1,'corrected_mean_label',4.33333333333333392545e+00,4.33333333333333392545e+00,4.33333333333333392545e+00,3);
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
INSERT INTO "comparisons" VALUES('qa-v2-990e773e29',0,'qa-v1-29815b39dd','overall','','insufficient_data',3,1.0,5.55555555555555469204e-01,-4.44444444444444475283e-01,NULL,NULL);
INSERT INTO "comparisons" VALUES('qa-v2-990e773e29',1,'qa-v1-29815b39dd','criterion','Completeness','insufficient_data',3,1.0,5.55555555555555469204e-01,-4.44444444444444475283e-01,NULL,NULL);
INSERT INTO "comparisons" VALUES('qa-v2-990e773e29',2,'qa-v1-29815b39dd','criterion','Correctness','insufficient_data',3,1.0,5.55555555555555469204e-01,-4.44444444444444475283e-01,NULL,NULL);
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
INSERT INTO "dataset_rows" VALUES('qa-v1-29815b39dd',0,'r0','facts','alpha','','a2ee7c9c36271bdcc4df9648f6433f60','',-7517515643736597156,-8579053125172233387,0,31,0);
INSERT INTO "dataset_rows" VALUES('qa-v1-29815b39dd',1,'r1','facts','alpha','','84500fbefe57e529079c944c6a698b54','',13013970060508150,7115682634294893106,0,22,0);
INSERT INTO "dataset_rows" VALUES('qa-v1-29815b39dd',2,'r2','facts','alpha','','ce77e2d21e939ed715e260686caa7dde','',3118935934861854873,-6406353447903991068,0,27,0);
INSERT INTO "dataset_rows" VALUES('qa-v2-990e773e29',0,'r0','facts','alpha','','a2ee7c9c36271bdcc4df9648f6433f60','',-7517515643736597156,-8579053125172233387,0,31,0);
INSERT INTO "dataset_rows" VALUES('qa-v2-990e773e29',1,'r1','facts','alpha','','44d6028f233ed860c0a0993b46e8a8d2','',13013970060508150,-4184999850286984834,0,19,0);
INSERT INTO "dataset_rows" VALUES('qa-v2-990e773e29',2,'r2','facts','alpha','','d17fc164e2ba4e2038833dfa55fe099c','',3118935934861854873,6569599632641417953,0,8,0);
INSERT INTO "dataset_rows" VALUES('duel-pairs-1ecd9af3eb',0,'r0','','alpha','beta','916a1e8496c6883b214f2a9fa13f9368','',-7517515643736597156,-8579053125172233387,6569599632641417953,31,8);
INSERT INTO "dataset_rows" VALUES('duel-pairs-1ecd9af3eb',1,'r1','','alpha','beta','58cc2b79bbfcf6a24d5e7d13e7ab0266','',13013970060508150,7115682634294893106,6569599632641417953,22,8);
INSERT INTO "dataset_rows" VALUES('flaky-rows-2048c3b882',0,'r0','','','','bfd5f6b15c8ae3e6e7588bfb5a849494','',5740194490388071084,5906336131020456868,0,19,0);
INSERT INTO "dataset_rows" VALUES('flaky-rows-2048c3b882',1,'r1','','','','f23c03817f8fd840d70fb32b00f4f74a','',1872264598000887317,1554901557853477301,0,18,0);
INSERT INTO "dataset_rows" VALUES('flaky-rows-2048c3b882',2,'r2','','','','9355eed720a8769949aa241edf307861','',4076273495566294779,-8889670798886459597,0,18,0);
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
INSERT INTO "judgments" VALUES('qa-v1-29815b39dd',0,1.0,NULL,1.0,1.0,0.0,0.0,0.0,0,1,446,48,'a2ee7c9c36271bdcc4df9648f6433f60','','','','','','','judge-2027','[[10.0,10.0]]','["Word-overlap heuristic, not an LLM: 1.00","Word-overlap heuristic, not an LLM: 1.00",[]]');
INSERT INTO "judgments" VALUES('qa-v1-29815b39dd',1,1.0,NULL,1.0,1.0,0.0,0.0,0.0,0,1,438,48,'84500fbefe57e529079c944c6a698b54','','','','','','','judge-2027','[[10.0,10.0]]','["Word-overlap heuristic, not an LLM: 1.00","Word-overlap heuristic, not an LLM: 1.00",[]]');
INSERT INTO "judgments" VALUES('qa-v1-29815b39dd',2,1.0,NULL,1.0,1.0,0.0,0.0,0.0,0,1,442,48,'ce77e2d21e939ed715e260686caa7dde','','','','','','','judge-2027','[[10.0,10.0]]','["Word-overlap heuristic, not an LLM: 1.00","Word-overlap heuristic, not an LLM: 1.00",[]]');
INSERT INTO "judgments" VALUES('qa-v2-990e773e29',0,1.0,NULL,1.0,1.0,0.0,0.0,0.0,1,0,0,0,'a2ee7c9c36271bdcc4df9648f6433f60','','','','','','','judge-2027','[[10.0,10.0]]','["Word-overlap heuristic, not an LLM: 1.00","Word-overlap heuristic, not an LLM: 1.00",[]]');
INSERT INTO "judgments" VALUES('qa-v2-990e773e29',1,6.66666666666666629659e-01,NULL,0.8,0.0,1.0,0.0,0.0,0,1,438,65,'44d6028f233ed860c0a0993b46e8a8d2','','','','','','','judge-2027','[[7.0,7.0]]','["Word-overlap heuristic, not an LLM: 0.67","Word-overlap heuristic, not an LLM: 0.67",["1 number(s) found in neither the task, the context nor the reference"]]');
INSERT INTO "judgments" VALUES('qa-v2-990e773e29',2,0.0,NULL,0.0,0.0,0.0,0.0,0.0,0,1,437,48,'d17fc164e2ba4e2038833dfa55fe099c','','','','','','','judge-2027','[[1.0,1.0]]','["Word-overlap heuristic, not an LLM: 0.00","Word-overlap heuristic, not an LLM: 0.00",[]]');
INSERT INTO "judgments" VALUES('duel-pairs-1ecd9af3eb',0,4.44444444444444419772e-01,1.11111111111111104943e-01,NULL,NULL,NULL,0.0,0.0,0,2,608,54,'916a1e8496c6883b214f2a9fa13f9368','','','','A','A','A','judge-2027','[[5.0],[2.0]]','["Word-overlap heuristic, not an LLM: 0.40 against 0.15",[]]');
INSERT INTO "judgments" VALUES('duel-pairs-1ecd9af3eb',1,3.33333333333333314829e-01,1.11111111111111104943e-01,NULL,NULL,NULL,0.0,0.0,0,2,598,54,'58cc2b79bbfcf6a24d5e7d13e7ab0266','','','','A','A','A','judge-2027','[[4.0],[2.0]]','["Word-overlap heuristic, not an LLM: 0.34 against 0.15",[]]');
INSERT INTO "judgments" VALUES('flaky-rows-2048c3b882',0,1.0,NULL,NULL,NULL,NULL,NULL,0.0,0,1,100,20,'bfd5f6b15c8ae3e6e7588bfb5a849494','','','','','','','judge-2027','[[10.0]]','["Fine.",[]]');
INSERT INTO "judgments" VALUES('flaky-rows-2048c3b882',1,NULL,NULL,NULL,NULL,NULL,0.0,0.0,0,1,0,0,'f23c03817f8fd840d70fb32b00f4f74a','request_rejected','The provider rejected the request (HTTP 400: No).','','','','','',NULL,NULL);
INSERT INTO "judgments" VALUES('flaky-rows-2048c3b882',2,0.0,NULL,NULL,NULL,NULL,NULL,0.0,0,1,100,20,'9355eed720a8769949aa241edf307861','','','','','','','judge-2027','[[1.0]]','["Fine.",[]]');
CREATE TABLE pins (
	experiment TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	PRIMARY KEY (experiment), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "pins" VALUES('qa','qa-v1-29815b39dd');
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
INSERT INTO "runs" VALUES('qa-v1-29815b39dd','v1','complete','reference','7216ba600f3cae7a47aa508e80b43ed3','3e1d76f1badd11465941f5bea91eca03','qa',NULL,NULL,'2027-01-02 05:45:09.639509','2027-01-02 05:45:09.733897','{"id": "id", "task_description": "prompt", "output": "response", "reference": "reference", "category": "category", "model": "model"}','{"input": "/data/v1.jsonl", "experiment": "qa"}','{"provider": "mock", "model": "mock", "endpoint": null, "temperature": 0.0, "max_tokens": 1536, "prompt_version": "1", "criteria": [{"name": "Completeness", "description": "Does the output cover every part of the task, and every key point of the reference if there is one?", "weight": 1.0, "low": 1, "high": 10, "anchors": {"1": "covers nothing that was asked", "4": "misses major parts", "7": "misses only a minor part", "10": "covers everything"}}, {"name": "Correctness", "description": "Are the output''s answer and reasoning right? Where there is a reference, it is the truth.", "weight": 1.0, "low": 1, "high": 10, "anchors": {"1": "the answer is wrong or absent", "4": "partly right, with an error that matters", "7": "the answer is right, with a minor slip", "10": "right throughout"}}], "instructions": "", "mitigate_bias": false}','{"python": "3.11.7", "judge-pipeline": "0.1.0", "dagster": "1.13.27", "litellm": "1.115.1"}','{"temperature": 0.0, "max_tokens": 1536, "response_format": "json_schema"}','["mock"]',3,3,0,1.0,0,1);
INSERT INTO "runs" VALUES('qa-v2-990e773e29','v2','complete','reference','73920759745aad8af2810fb16b1e4987','3e1d76f1badd11465941f5bea91eca03','qa',NULL,NULL,'2027-01-02 05:45:10.162982','2027-01-02 05:45:10.169616','{"id": "id", "task_description": "prompt", "output": "response", "reference": "reference", "category": "category", "model": "model"}','{"input": "/data/v2.jsonl", "experiment": "qa", "baseline": "qa-v1-29815b39dd", "labels": "/data/labels.jsonl"}','{"provider": "mock", "model": "mock", "endpoint": null, "temperature": 0.0, "max_tokens": 1536, "prompt_version": "1", "criteria": [{"name": "Completeness", "description": "Does the output cover every part of the task, and every key point of the reference if there is one?", "weight": 1.0, "low": 1, "high": 10, "anchors": {"1": "covers nothing that was asked", "4": "misses major parts", "7": "misses only a minor part", "10": "covers everything"}}, {"name": "Correctness", "description": "Are the output''s answer and reasoning right? Where there is a reference, it is the truth.", "weight": 1.0, "low": 1, "high": 10, "anchors": {"1": "the answer is wrong or absent", "4": "partly right, with an error that matters", "7": "the answer is right, with a minor slip", "10": "right throughout"}}], "instructions": "", "mitigate_bias": false}','{"python": "3.11.7", "judge-pipeline": "0.1.0", "dagster": "1.13.27", "litellm": "1.115.1"}','{"temperature": 0.0, "max_tokens": 1536, "response_format": "json_schema"}','["mock"]',3,3,0,5.55555555555555469204e-01,0,1);
INSERT INTO "runs" VALUES('duel-pairs-1ecd9af3eb','pairs','complete','pairwise','54e78373097baa44b60bf23bbbe1466c','a5231b35024e01e23429e292a8a79045','duel',NULL,NULL,'2027-01-02 05:45:10.406063','2027-01-02 05:45:10.412569','{"id": "id", "task_description": "prompt", "output_a": "output_a", "output_b": "output_b", "model_a": "model_a", "model_b": "model_b"}','{"input": "/data/pairs.jsonl", "experiment": "duel", "mitigate_bias": true}','{"provider": "mock", "model": "mock", "endpoint": null, "temperature": 0.0, "max_tokens": 1280, "prompt_version": "1", "criteria": [{"name": "Helpfulness", "description": "How well does the output give the person what they need?", "weight": 1.0, "low": 1, "high": 10, "anchors": {"1": "empty, off topic or misleading", "4": "touches the need but leaves most of the work undone", "7": "meets the need, with small gaps", "10": "meets the need fully and is ready to use"}}], "instructions": "", "mitigate_bias": true}','{"python": "3.11.7", "judge-pipeline": "0.1.0", "dagster": "1.13.27", "litellm": "1.115.1"}','{"temperature": 0.0, "max_tokens": 1280, "response_format": "json_schema"}','["mock"]',2,2,0,1.0,0,1);
INSERT INTO "runs" VALUES('flaky-rows-2048c3b882','rows','incomplete','pointwise','daa51b0acbf25fd3cedffeb4f3a2e9a6','b55064a506beefaf0448abb957043155','flaky',NULL,NULL,'2027-01-02 05:45:10.749559','2027-01-02 05:45:10.755998','{"id": "id", "task_description": "prompt", "output": "response"}','{"input": "/data/rows.jsonl", "output": "/data/out.csv", "experiment": "flaky", "workers": 1}','{"provider": "openai_compatible", "model": "judge", "endpoint": "http://127.0.0.1:39993/v1", "temperature": 0.0, "max_tokens": 1280, "prompt_version": "1", "criteria": [{"name": "Helpfulness", "description": "How well does the output give the person what they need?", "weight": 1.0, "low": 1, "high": 10, "anchors": {"1": "empty, off topic or misleading", "4": "touches the need but leaves most of the work undone", "7": "meets the need, with small gaps", "10": "meets the need fully and is ready to use"}}], "instructions": "", "mitigate_bias": false}','{"python": "3.11.7", "judge-pipeline": "0.1.0", "dagster": "1.13.27", "litellm": "1.115.1"}','{"temperature": 0.0, "max_tokens": 1280, "response_format": "json_schema"}','["judge-2027"]',3,2,1,0.5,0,0);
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
INSERT INTO "summaries" VALUES('qa-v1-29815b39dd',0,'alpha','mean_score',1.0,4.38502968244954494103e-01,1.0,3,3);
INSERT INTO "summaries" VALUES('qa-v1-29815b39dd',1,'alpha','token_f1',1.0,4.38502968244954494103e-01,1.0,3,3);
INSERT INTO "summaries" VALUES('qa-v1-29815b39dd',2,'alpha','exact_match',1.0,4.38502968244954494103e-01,1.0,3,3);
INSERT INTO "summaries" VALUES('qa-v1-29815b39dd',3,'alpha','criterion:Completeness',1.0,4.38502968244954494103e-01,1.0,3,3);
INSERT INTO "summaries" VALUES('qa-v1-29815b39dd',4,'alpha','criterion:Correctness',1.0,4.38502968244954494103e-01,1.0,3,3);
INSERT INTO "summaries" VALUES('qa-v2-990e773e29',0,'alpha','mean_score',5.55555555555555469204e-01,7.55560238324842203816e-02,9.28374018749865470567e-01,3,3);
INSERT INTO "summaries" VALUES('qa-v2-990e773e29',1,'alpha','token_f1',0.6,1.00538014350351534442e-01,9.34492634390838738944e-01,3,3);
INSERT INTO "summaries" VALUES('qa-v2-990e773e29',2,'alpha','exact_match',3.33333333333333314829e-01,6.14919447203962632464e-02,7.9234039919795229423e-01,3,3);
INSERT INTO "summaries" VALUES('qa-v2-990e773e29',3,'alpha','criterion:Completeness',5.55555555555555469204e-01,7.55560238324842203816e-02,9.28374018749865470567e-01,3,3);
INSERT INTO "summaries" VALUES('qa-v2-990e773e29',4,'alpha','criterion:Correctness',5.55555555555555469204e-01,7.55560238324842203816e-02,9.28374018749865470567e-01,3,3);
INSERT INTO "summaries" VALUES('duel-pairs-1ecd9af3eb',0,'alpha','mean_score',3.88888888888888839545e-01,1.33147866252587288027e-01,7.90767638745934142718e-01,2,2);
INSERT INTO "summaries" VALUES('duel-pairs-1ecd9af3eb',1,'alpha','win_rate',1.0,3.42380227506653089797e-01,1.0,2,2);
INSERT INTO "summaries" VALUES('duel-pairs-1ecd9af3eb',2,'alpha','criterion:Helpfulness',3.88888888888888839545e-01,1.33147866252587288027e-01,7.90767638745934142718e-01,2,2);
INSERT INTO "summaries" VALUES('duel-pairs-1ecd9af3eb',3,'beta','mean_score',1.11111111111111104943e-01,3.80422475007392291157e-02,6.95662019994086167073e-01,2,2);
INSERT INTO "summaries" VALUES('duel-pairs-1ecd9af3eb',4,'beta','win_rate',0.0,0.0,6.57619772493346910202e-01,2,2);
INSERT INTO "summaries" VALUES('duel-pairs-1ecd9af3eb',5,'beta','criterion:Helpfulness',1.11111111111111104943e-01,3.80422475007392291157e-02,6.95662019994086167073e-01,2,2);
INSERT INTO "summaries" VALUES('flaky-rows-2048c3b882',0,'all','mean_score',0.5,9.45312057342307388019e-02,9.05468794265769316709e-01,2,3);
INSERT INTO "summaries" VALUES('flaky-rows-2048c3b882',1,'all','criterion:Helpfulness',0.5,9.45312057342307388019e-02,9.05468794265769316709e-01,2,3);
CREATE INDEX judgments_by_content ON judgments (content_hash, run_id);
COMMIT;
