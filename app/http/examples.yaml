# What /docs shows. The figures are made up; tests hold each example to its route's schema.
parameters: {job_id: &job_id 6c8562440dc74ff0bc3bd6e2234b9af8, graph_id: &graph_id 21c099bdb77942d5b54883067085441d, node: p1, name: library, source: p1, target: p2, label: db, attribute: country}

shared:
  - &time "2026-01-05T09:30:00Z"
  - &job
    id: *job_id
    name: library
    graph_id: *graph_id
    kind: training
    trained_as: *job_id
    overrides: {preset: default}
    extends: null
    start_from: null
    catch_up: null
    target: paper
    metapaths: [paper-author-paper]
    predict: null
    status: running
    progress: {phase: training, step: 40, steps: 400, loss: 5.2, seconds_left: 9.5}
    error: null
    warnings: []
    config: {preset: default, dimensions: 2, seed: 0}
    device: cpu
    attempts: 1
    created_at: *time
    started_at: *time
    finished_at: null
  - &queued {<<: *job, status: queued, progress: {phase: queued, steps: 400}, device: null, attempts: 0, started_at: null}
  - &graph
    id: *graph_id
    status: succeeded
    error: null
    nodes: {paper: {count: 3, feature_width: 2, labelled: 2}, author: {count: 2, feature_width: null, labelled: 0}}
    relations: [{source_type: paper, relation: written_by, target_type: author, reverse_relation: null, edges: 3}]
    warnings: []
    mapping: null
    created_at: *time
  - &view {metapath: paper-author-paper, coverage: 0.67, edges: 6, neighbours: 0.67, pairs: 2}
  - &p1 {type: paper, node: p1, name: Joins}
  - &p2 {type: paper, node: p2, name: Learned indexes}
  - &subject {<<: *p1, job: *job_id}
  - &embedding {<<: *subject, vector: [0.6, 0.8]}
  - &neighbor {<<: *p2, label: db, score: 0.96}
  - &neighbors {<<: *subject, neighbors: [*neighbor]}
  - &class {<<: *subject, label: db, probabilities: {db: 0.9, ml: 0.1}, known_label: null, label_set: graph, model: graph}
  - &number {<<: *subject, value: 12.5, low: 9, high: 17, known_value: null, label_set: price, model: graph}
  - &labels {job: *job_id, type: paper, name: library, kind: class, status: ready, model: linear, model_reason: 'The linear model answers, since a predictor needs 30 labels or more.', blend: null, labelled: 2, classes: {db: 1, ml: 1}, scores: null, evaluation: null, warnings: [], created_at: *time}
  - &analysis {job: *job_id, type: paper, status: succeeded, error: null}
  - &recommended {job: *job_id, type: paper, node: p1, basis: links, recommendations: [{node: bo, type: author, name: null, score: 0.2, repeat: false}]}
  - &pin {name: library, job: *job_id}

routes:
  POST /jobs: {summary: Train a graph, answer: *queued}
  GET /jobs: {summary: List jobs, answer: {jobs: [*job], total: 1}}
  POST /jobs/estimate:
    summary: Forecast a job
    answer:
      target: paper
      views: [*view]
      memory_bytes: 400000000
      disk_bytes: 0
      device: cpu
      device_memory_bytes: null
      seconds: 2.5
      warnings: []
  GET /jobs/{job_id}: {summary: See a job's status and progress, answer: *job}
  DELETE /jobs/{job_id}: {summary: Delete a job}
  GET /jobs/{job_id}/events: {summary: Follow a job, answer: "data: {\"status\": \"running\", …}\n\n"}
  GET /jobs/{job_id}/metrics:
    summary: See a job's loss, weights, cost and scores
    answer:
      loss: [6.1, 5.2]
      metapath_weights: {paper-author-paper: 1}
      seconds: 2.5
      phase_seconds: {training: 1.5}
      phase_memory_bytes: {training: 400000000}
      peak_memory_bytes: 400000000
      micro_f1: 0.93
  GET /jobs/{job_id}/loss: {summary: See the loss so far, answer: {steps: [1, 2], losses: [6.1, 5.2]}}
  POST /jobs/{job_id}/extend:
    summary: Embed new nodes
    answer: {<<: *queued, id: 2914aef163f7402fa2ac5dac9a552706, kind: extension, extends: *job_id}
  POST /jobs/{job_id}/update:
    summary: Change or remove nodes and edges
    answer: {<<: *queued, id: 2914aef163f7402fa2ac5dac9a552706, kind: update, extends: *job_id}
  POST /jobs/{job_id}/erase:
    summary: Erase nodes from storage
    body: {type: paper, nodes: [p3], dry_run: true}
    answer:
      status: listed
      detail: This was a dry run, so nothing has changed.
      job: 2914aef163f7402fa2ac5dac9a552706
      type: paper
      served: []
      unknown: []
      jobs: [{id: *job_id, name: library, status: succeeded, obstacle: null}]
      graphs: [*graph_id]
      deleted: []
  POST /jobs/{job_id}/cancel: {summary: Stop a job, answer: {<<: *job, status: cancelled, finished_at: *time}}
  GET /jobs/{job_id}/embeddings: {summary: Export all vectors, answer: '{"node":"p1","type":"paper","vector":[0.6,0.8]}'}
  POST /graphs: {summary: Upload a graph or tables, answer: *graph}
  GET /graphs: {summary: List graphs, answer: {graphs: [*graph], total: 1}}
  POST /graphs/draft:
    summary: Draft a mapping for tables
    answer:
      mapping: {tables: [{file: wrote.csv, source: author, target: paper}]}
      yaml: "tables:\n- {file: wrote.csv, source: author, target: paper}\n"
      reasons: []
      table_reasons: [[Each row joins two things.]]
  GET /graphs/{graph_id}/hops:
    summary: List the hops that could be predicted
    answer: {hops: [{hop: author-paper, source_type: author, target_type: paper}]}
  GET /graphs/{graph_id}: {summary: See a graph's status and summary, answer: *graph}
  DELETE /graphs/{graph_id}: {summary: Delete a graph}
  GET /graphs/{graph_id}/metapaths:
    summary: Rank metapaths
    parameters: {target: paper}
    answer: {target: paper, metapaths: [{<<: *view, score: 0.8, chosen: true, reason: Its neighbours are alike.}]}
  GET /embeddings/{node}: {summary: Get a vector, answer: *embedding}
  POST /embeddings:
    summary: Get many vectors
    body: {nodes: [p1, p9]}
    answer: {job: *job_id, results: [*embedding], missing: [p9]}
  GET /neighbors/{node}: {summary: Find the closest nodes, answer: *neighbors}
  POST /neighbors:
    summary: Find the closest to many nodes or vectors
    body: {nodes: [p1], k: 1}
    answer: {job: *job_id, results: [*neighbors], missing: []}
  GET /recommend/{node}: {summary: Recommend items to a node, answer: *recommended}
  POST /recommend:
    summary: Recommend to many nodes or baskets
    body: {nodes: [p1], k: 1}
    answer: {job: *job_id, results: [*recommended], missing: []}
  POST /links/score:
    summary: Score possible links
    body: {pairs: [[p1, bo]]}
    answer: {job: *job_id, results: [{source: p1, target: bo, score: 0.2}], missing: []}
  GET /jobs/{job_id}/recommendations:
    summary: Export everyone's recommendations
    answer: '{"node":"p1","type":"paper","basis":"links","recommendations":[{"node":"bo","score":0.2}]}'
  GET /jobs/{job_id}/missing:
    summary: List the likeliest missing links
    answer: {job: *job_id, links: [{head: *p1, relation: cites, tail: *p2, score: 0.8}]}
  GET /classify/{node}: {summary: Predict a class, answer: *class}
  POST /classify:
    summary: Predict for many nodes or vectors
    body: {nodes: [p1]}
    answer: {job: *job_id, results: [*class], missing: []}
  GET /regress/{node}: {summary: Predict a number, answer: *number}
  POST /regress:
    summary: Predict numbers for many nodes or vectors
    body: {nodes: [p1]}
    answer: {job: *job_id, results: [*number], missing: []}
  GET /nodes: {summary: Search nodes, answer: {job: *job_id, nodes: [{<<: *p1, label: db}], total: 1}}
  GET /values: {summary: Suggest values for a filter, answer: {job: *job_id, values: [{value: France, count: 2}]}}
  GET /explain:
    summary: Explain why two nodes are close
    answer:
      job: *job_id
      source: *p1
      target: *p2
      score: 0.96
      shares: {paper-author-paper: 0.7, features: 0.26}
      paths: [{metapath: paper-author-paper, nodes: [*p1, {type: author, node: ann, name: null}, *p2], strength: 0.5}]
      note: null
  GET /jobs/{job_id}/labels: {summary: List label sets, answer: {label_sets: [*labels]}}
  PUT /jobs/{job_id}/labels/{name}: {summary: Give labels, answer: *labels}
  PATCH /jobs/{job_id}/labels/{name}: {summary: Change some labels, answer: *labels}
  GET /jobs/{job_id}/labels/{name}: {summary: See a label set's classes and scores, answer: *labels}
  DELETE /jobs/{job_id}/labels/{name}: {summary: Delete a label set}
  GET /jobs/{job_id}/labels/{name}/predictions:
    summary: Export all predictions
    answer: '{"node":"p1","type":"paper","label":"db","probability":0.9,"known_label":null,"probabilities":{"db":0.9,"ml":0.1}}'
  GET /jobs/{job_id}/labels/{name}/uncertain: {summary: List the nodes to label next, answer: {job: *job_id, nodes: [*class]}}
  GET /jobs/{job_id}/labels/{name}/likely: {summary: List the likeliest of a class, answer: {job: *job_id, nodes: [*class]}}
  GET /jobs/{job_id}/labels/{name}/suspect: {summary: List labels that may be wrong, answer: {job: *job_id, nodes: [*class]}}
  GET /jobs/{job_id}/labels/{name}/ranking:
    summary: Rank nodes by a forecast
    answer: '{"rank":1,"node":"p1","name":"Joins","label":"true","probability":0.9,"last_active":"2025-03-01","as_of":"2026-01-05"}'
  GET /jobs/{job_id}/tables:
    summary: List the tables with a time
    answer:
      job: *job_id
      now: *time
      tables: [{name: loans, rows: 40, columns: {days: number}, leads_to: [{type: paper, by: [paper], own: true}]}]
  GET /events/{node}:
    summary: List a node's events
    answer:
      job: *job_id
      type: paper
      node: p1
      name: Joins
      as_of: *time
      events: [{table: loans, by: paper, time: *time, values: {days: 14}, nodes: [{type: author, node: ann, name: null}]}]
      total: 1
  POST /jobs/{job_id}/clusters: {summary: Start k-means, answer: {<<: *analysis, status: queued, k: 2, clusters: []}}
  GET /jobs/{job_id}/clusters:
    summary: See clusters
    answer:
      <<: *analysis
      k: 2
      clusters:
        - {cluster: 0, title: ann, size: 2, members: [*neighbor], traits: [{kind: linked, source: author, value: ann, share: 1, lift: 1.5}]}
  GET /jobs/{job_id}/clusters/export:
    summary: Export every node's cluster
    answer: '{"node":"p1","type":"paper","cluster":0,"score":0.99}'
  POST /jobs/{job_id}/map: {summary: Start a map, answer: {<<: *analysis, status: queued, size: 5000, total: 3, points: []}}
  GET /jobs/{job_id}/map:
    summary: Get a map's points
    answer: {<<: *analysis, size: 5000, total: 3, points: [{node: p1, name: Joins, label: db, cluster: null, x: 0.4, y: -1}]}
  POST /jobs/{job_id}/duplicates: {summary: Look for duplicates, answer: {<<: *analysis, status: queued, limit: 100, pairs: []}}
  GET /jobs/{job_id}/duplicates:
    summary: See likely duplicates
    answer:
      <<: *analysis
      limit: 100
      pairs:
        - first: &paper {node: p1, type: paper, name: Joins, label: db}
          second: &twin {node: p2, type: paper, name: Joins., label: null}
          score: 0.9
          name_likeness: 1
          feature_likeness: 0.6
          shared_features: [column 0]
          shared_neighbors: [{type: author, node: ann, name: null}]
  POST /jobs/{job_id}/outliers: {summary: Look for outliers, answer: {<<: *analysis, status: queued, limit: 100, nodes: []}}
  GET /jobs/{job_id}/outliers:
    summary: See outliers
    answer:
      <<: *analysis
      limit: 100
      nodes: [{<<: *paper, score: 0.7, neighbors: [*twin], unusual_features: [column 0], missing_features: [column 1]}]
  GET /names: {summary: List pinned names, answer: {names: [*pin], total: 1}}
  GET /names/{name}/history:
    summary: Read a name's log
    answer:
      name: library
      serves: *job_id
      head: *job_id
      pinned: false
      total: 1
      entries:
        - number: 1
          kind: training
          job: *job_id
          job_deleted: false
          status: applied
          created_at: *time
          added: {nodes: {paper: 3, author: 2}, edges: 3, labels: 0}
          changed: &nothing {nodes: {}, edges: 0, labels: 0}
          removed: *nothing
          label_set: null
          passed_over: []
          replays: []
  PUT /names/{name}: {summary: Pin a name to a job, body: {job: *job_id}, answer: *pin}
  DELETE /names/{name}: {summary: Free a name}
  POST /names/{name}/sync:
    summary: Make a name hold what a source holds
    answer: &sync
      id: *graph_id
      name: library
      status: queued
      error: null
      outcome: null
      job: null
      added: &no_counts {nodes: {}, edges: 0}
      changed: *no_counts
      removed: *no_counts
      reason: null
      training: null
      head: null
      is_pinned: false
      drift: null
      warnings: []
  GET /syncs/{sync_id}:
    summary: Follow a sync
    parameters: {sync_id: *graph_id}
    answer: {<<: *sync, status: succeeded, outcome: changed, job: *job_id, head: *job_id, added: {nodes: {paper: 2}, edges: 5}, drift: 0.01}
  GET /access: {summary: See whether a key only reads, answer: {only_reads: false}}
  GET /example:
    summary: Get a synthetic job to try
    answer: {name: synthetic-example, graph: {edges: []}, metapaths: [paper-author-paper, paper-venue-paper]}
  GET /health: {summary: Check that the process is alive, answer: {status: ok, service: stencil}}
  GET /ready: {summary: Check the dependencies, answer: {status: ok, checks: {database: ok, artifacts: ok}}}
  GET /metrics: {summary: Get Prometheus metrics, answer: 'stencil_jobs{status="queued"} 0.0'}
