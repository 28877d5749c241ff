openapi: 3.1.0
info:
  title: MemEval Workbench API
  version: '1'
paths:
  /api/v1/studies/:
    get:
      operationId: get_studies
      summary: List the studies that you are a member of
      parameters:
      - name: cursor
        required: false
        in: query
        description: Follow `next` or `previous` instead of setting this.
        schema:
          type: string
      - name: page_size
        required: false
        in: query
        description: From 1 to 1000; by default 100.
        schema:
          type: integer
      tags:
      - studies
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedStudyRowList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
    post:
      operationId: post_studies
      description: You become its researcher, and must be one of some study already.
      summary: Create a study
      tags:
      - studies
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewStudyRequest'
        required: true
      security:
      - tokenAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Study'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/:
    get:
      operationId: get_study_detail
      summary: Read a study's settings and progress
      parameters:
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - studies
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Study'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
    patch:
      operationId: patch_study_detail
      description: |-
        No label is lost.

        Raising `labels_per_case` or `overlap` reopens gold that rests on fewer labels.
      summary: Change the settings given
      parameters:
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - studies
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedSettingsRequest'
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Study'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/sets/:
    get:
      operationId: get_trace_sets
      description: An upload of traces creates one.
      summary: List the trace sets
      parameters:
      - name: cursor
        required: false
        in: query
        description: Follow `next` or `previous` instead of setting this.
        schema:
          type: string
      - name: page_size
        required: false
        in: query
        description: From 1 to 1000; by default 100.
        schema:
          type: integer
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - studies
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedTraceSetList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/sets/{set_id}/:
    get:
      operationId: get_trace_set_detail
      summary: Read a trace set
      parameters:
      - in: path
        name: set_id
        schema:
          type: integer
        required: true
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - studies
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TraceSet'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
    patch:
      operationId: patch_trace_set_detail
      summary: Change the parts of a set's description that are given
      parameters:
      - in: path
        name: set_id
        schema:
          type: integer
        required: true
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - studies
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedDescriptionRequest'
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TraceSet'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/uploads/:
    post:
      operationId: post_uploads
      description: A background job imports them.
      summary: Upload traces, labels or dialogues
      parameters:
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - imports
      requestBody:
        content:
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/NewUploadRequest'
        required: true
      security:
      - tokenAuth: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Upload'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/uploads/{upload_id}/:
    get:
      operationId: get_upload_detail
      description: It is kept for at least a day.
      summary: Read an upload's state and report
      parameters:
      - in: path
        name: study
        schema:
          type: string
        required: true
      - in: path
        name: upload_id
        schema:
          type: string
          format: uuid
        required: true
      tags:
      - imports
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Upload'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/imports/:
    get:
      operationId: get_imports
      description: A deletion takes the id of one to undo it.
      summary: List the imports
      parameters:
      - name: cursor
        required: false
        in: query
        description: Follow `next` or `previous` instead of setting this.
        schema:
          type: string
      - name: page_size
        required: false
        in: query
        description: From 1 to 1000; by default 100.
        schema:
          type: integer
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - imports
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedImportList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/next/:
    post:
      operationId: post_next_case
      description: 204 when none is free. It has `Retry-After` if others hold seats
        that may yet come free.
      summary: Claim a seat, or return the one held
      parameters:
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - labelling
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NextCase'
          description: ''
        '204':
          description: No response body
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/cases/:
    get:
      operationId: get_cases
      summary: List the cases, in import order and without their traces
      parameters:
      - in: query
        name: annotator
        schema:
          type: string
        description: Annotator
      - in: query
        name: between
        schema:
          type: array
          items:
            type: string
            enum:
            - '1.1'
            - '1.2'
            - '1.3'
            - '2.1'
            - '2.2'
            - '2.3'
            - '3.1'
            - '3.2'
            - '4.1'
            - '4.2'
            - '4.3'
            - correct
            - unjudgeable
        description: Outcomes, separated by commas, that are all among the case's
          blind labels.
        explode: false
      - in: query
        name: category
        schema:
          type: string
        description: Category
      - name: cursor
        required: false
        in: query
        description: Follow `next` or `previous` instead of setting this.
        schema:
          type: string
      - in: query
        name: evidence
        schema:
          type: string
        description: The cases behind a flag on an annotator, as the Annotators page
          links to them.
      - in: query
        name: flag
        schema:
          type: string
          enum:
          - doubtful_reference
          - model_labelled
        description: Flag
      - in: query
        name: metadata
        schema:
          type: string
        description: Metadata
      - in: query
        name: outcome
        schema:
          type: string
          enum:
          - '1.1'
          - '1.2'
          - '1.3'
          - '2.1'
          - '2.2'
          - '2.3'
          - '3.1'
          - '3.2'
          - '4.1'
          - '4.2'
          - '4.3'
          - correct
          - unjudgeable
        description: Gold
      - name: page_size
        required: false
        in: query
        description: From 1 to 1000; by default 100.
        schema:
          type: integer
      - in: query
        name: practice
        schema:
          type: string
          enum:
          - 'false'
          - 'true'
        description: Practice
      - in: query
        name: q
        schema:
          type: string
        description: Search
      - in: query
        name: round
        schema:
          type: string
        description: Round
      - in: query
        name: set
        schema:
          type: string
        description: Set
      - in: query
        name: status
        schema:
          type: string
          enum:
          - disputed
          - failed
          - gold
          - open
        description: Status
      - in: path
        name: study
        schema:
          type: string
        required: true
      - in: query
        name: tag
        schema:
          type: string
        description: Tag
      tags:
      - cases
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedCaseRowList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/labels/:
    get:
      operationId: get_labels
      description: |-
        The filters choose cases, and `page_size` counts cases.

        With `annotator`, only that person's labels are given.
      summary: List the labels
      parameters:
      - in: query
        name: annotator
        schema:
          type: string
        description: Annotator
      - in: query
        name: between
        schema:
          type: array
          items:
            type: string
            enum:
            - '1.1'
            - '1.2'
            - '1.3'
            - '2.1'
            - '2.2'
            - '2.3'
            - '3.1'
            - '3.2'
            - '4.1'
            - '4.2'
            - '4.3'
            - correct
            - unjudgeable
        description: Outcomes, separated by commas, that are all among the case's
          blind labels.
        explode: false
      - in: query
        name: category
        schema:
          type: string
        description: Category
      - name: cursor
        required: false
        in: query
        description: Follow `next` or `previous` instead of setting this.
        schema:
          type: string
      - in: query
        name: evidence
        schema:
          type: string
        description: The cases behind a flag on an annotator, as the Annotators page
          links to them.
      - in: query
        name: flag
        schema:
          type: string
          enum:
          - doubtful_reference
          - model_labelled
        description: Flag
      - in: query
        name: metadata
        schema:
          type: string
        description: Metadata
      - in: query
        name: outcome
        schema:
          type: string
          enum:
          - '1.1'
          - '1.2'
          - '1.3'
          - '2.1'
          - '2.2'
          - '2.3'
          - '3.1'
          - '3.2'
          - '4.1'
          - '4.2'
          - '4.3'
          - correct
          - unjudgeable
        description: Gold
      - name: page_size
        required: false
        in: query
        description: From 1 to 1000; by default 100.
        schema:
          type: integer
      - in: query
        name: practice
        schema:
          type: string
          enum:
          - 'false'
          - 'true'
        description: Practice
      - in: query
        name: q
        schema:
          type: string
        description: Search
      - in: query
        name: round
        schema:
          type: string
        description: Round
      - in: query
        name: set
        schema:
          type: string
        description: Set
      - in: query
        name: status
        schema:
          type: string
          enum:
          - disputed
          - failed
          - gold
          - open
        description: Status
      - in: path
        name: study
        schema:
          type: string
        required: true
      - in: query
        name: tag
        schema:
          type: string
        description: Tag
      tags:
      - cases
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedLabelRowList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/rounds/:
    get:
      operationId: get_rounds
      summary: List the rounds with their agreement, from the first
      parameters:
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - studies
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/Round'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
    post:
      operationId: post_rounds
      description: The answer counts what was sent back.
      summary: Close the open round and open the next
      parameters:
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - studies
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewRoundRequest'
        required: true
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SentBack'
          description: ''
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SentBack'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/gold/:
    get:
      operationId: get_gold
      summary: List the current gold
      parameters:
      - in: query
        name: annotator
        schema:
          type: string
        description: Annotator
      - in: query
        name: between
        schema:
          type: array
          items:
            type: string
            enum:
            - '1.1'
            - '1.2'
            - '1.3'
            - '2.1'
            - '2.2'
            - '2.3'
            - '3.1'
            - '3.2'
            - '4.1'
            - '4.2'
            - '4.3'
            - correct
            - unjudgeable
        description: Outcomes, separated by commas, that are all among the case's
          blind labels.
        explode: false
      - in: query
        name: category
        schema:
          type: string
        description: Category
      - name: cursor
        required: false
        in: query
        description: Follow `next` or `previous` instead of setting this.
        schema:
          type: string
      - in: query
        name: evidence
        schema:
          type: string
        description: The cases behind a flag on an annotator, as the Annotators page
          links to them.
      - in: query
        name: flag
        schema:
          type: string
          enum:
          - doubtful_reference
          - model_labelled
        description: Flag
      - in: query
        name: metadata
        schema:
          type: string
        description: Metadata
      - in: query
        name: outcome
        schema:
          type: string
          enum:
          - '1.1'
          - '1.2'
          - '1.3'
          - '2.1'
          - '2.2'
          - '2.3'
          - '3.1'
          - '3.2'
          - '4.1'
          - '4.2'
          - '4.3'
          - correct
          - unjudgeable
        description: Gold
      - name: page_size
        required: false
        in: query
        description: From 1 to 1000; by default 100.
        schema:
          type: integer
      - in: query
        name: practice
        schema:
          type: string
          enum:
          - 'false'
          - 'true'
        description: Practice
      - in: query
        name: q
        schema:
          type: string
        description: Search
      - in: query
        name: round
        schema:
          type: string
        description: Round
      - in: query
        name: set
        schema:
          type: string
        description: Set
      - in: query
        name: status
        schema:
          type: string
          enum:
          - disputed
          - failed
          - gold
          - open
        description: Status
      - in: path
        name: study
        schema:
          type: string
        required: true
      - in: query
        name: tag
        schema:
          type: string
        description: Tag
      tags:
      - cases
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedGoldRowList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/gold.csv:
    get:
      operationId: get_gold_csv
      summary: The gold CSV, for researchers
      parameters:
      - in: query
        name: pseudonymise
        schema:
          type: boolean
      - in: query
        name: release
        schema:
          type: string
        description: A release's frozen bytes, by its name.
      - in: query
        name: set
        schema:
          type: string
        description: One trace set, by name.
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - gold
      security:
      - tokenAuth: []
      responses:
        '200':
          headers:
            X-Cases-Without-Gold:
              schema:
                type: integer
          content:
            text/csv:
              schema:
                type: string
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/releases/:
    get:
      operationId: get_releases
      summary: List the releases
      parameters:
      - name: cursor
        required: false
        in: query
        description: Follow `next` or `previous` instead of setting this.
        schema:
          type: string
      - name: page_size
        required: false
        in: query
        description: From 1 to 1000; by default 100.
        schema:
          type: integer
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - gold
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedReleaseRowList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
    post:
      operationId: post_releases
      description: A release never changes.
      summary: Freeze the current gold under a name
      parameters:
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - gold
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewReleaseRequest'
        required: true
      security:
      - tokenAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Release'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/releases/{name}/:
    get:
      operationId: get_release_detail
      description: Its exact bytes are at `gold.csv?release=NAME`.
      summary: Read a release and its data card
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
        required: true
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - gold
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Release'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/releases/{name}/archive.zip:
    get:
      operationId: get_release_archive
      summary: All that a paper publishes of a release, as it was frozen
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
        required: true
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - gold
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/zip:
              schema:
                type: string
                format: binary
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/cases/{case_id}/:
    get:
      operationId: get_case_detail
      description: Seeing others' fixes your blind label.
      summary: The case, with the labels that you may see
      parameters:
      - in: path
        name: case_id
        schema:
          type: string
        required: true
      tags:
      - labelling
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CaseDetail'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/cases/{case_id}/label/:
    put:
      operationId: put_case_label
      description: Sending it again changes nothing.
      summary: Store or revise your label
      parameters:
      - in: path
        name: case_id
        schema:
          type: string
        required: true
      tags:
      - labelling
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/LabelInputRequest'
        required: true
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Label'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/cases/{case_id}/decision/:
    put:
      operationId: put_case_decision
      description: Overruling another adjudicator needs the case's `version`.
      summary: Rule on the case
      parameters:
      - in: path
        name: case_id
        schema:
          type: string
        required: true
      tags:
      - labelling
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DecisionInputRequest'
        required: true
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Decision'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/runs/:
    get:
      operationId: get_runs
      summary: List the runs
      parameters:
      - name: cursor
        required: false
        in: query
        description: Follow `next` or `previous` instead of setting this.
        schema:
          type: string
      - in: query
        name: name
        schema:
          type: string
        description: The run of this name
      - name: page_size
        required: false
        in: query
        description: From 1 to 1000; by default 100.
        schema:
          type: integer
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - runs
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedRunRowList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
    post:
      operationId: post_runs
      description: A name that is taken gets 409, so a repeated request cannot pay
        twice.
      summary: Start a run
      parameters:
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - runs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewRunRequest'
        required: true
      security:
      - tokenAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/runs/{run_id}/:
    get:
      operationId: get_run_detail
      summary: Read a run and its progress
      parameters:
      - in: path
        name: run_id
        schema:
          type: integer
        required: true
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - runs
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/runs/{run_id}/pause/:
    post:
      operationId: post_run_pause
      description: Calls in flight are completed and stored.
      summary: Pause a run
      parameters:
      - in: path
        name: run_id
        schema:
          type: integer
        required: true
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - runs
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/runs/{run_id}/resume/:
    post:
      operationId: post_run_resume
      description: Limits that are not given stay as they are.
      summary: Go on with the cases that are left
      parameters:
      - in: path
        name: run_id
        schema:
          type: integer
        required: true
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - runs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/LimitsRequest'
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/runs/{run_id}/retry/:
    post:
      operationId: post_run_retry
      summary: Resume a run, and ask again where a case is unscored or a call failed
      parameters:
      - in: path
        name: run_id
        schema:
          type: integer
        required: true
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - runs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/LimitsRequest'
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/runs/{run_id}/extend/:
    post:
      operationId: post_run_extend
      summary: Resume a run, and add its `later_cases`
      parameters:
      - in: path
        name: run_id
        schema:
          type: integer
        required: true
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - runs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/LimitsRequest'
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/runs/{run_id}/cancel/:
    post:
      operationId: post_run_cancel
      description: Its verdicts stay.
      summary: End a run for good
      parameters:
      - in: path
        name: run_id
        schema:
          type: integer
        required: true
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - runs
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/runs/{run_id}/verdicts/:
    get:
      operationId: get_verdicts
      description: If you also annotate, those on cases that you could still label
        are left out.
      summary: List a run's verdicts, in import order
      parameters:
      - in: query
        name: category
        schema:
          type: string
        description: Category
      - name: cursor
        required: false
        in: query
        description: Follow `next` or `previous` instead of setting this.
        schema:
          type: string
      - in: query
        name: label
        schema:
          type: string
          enum:
          - '1.1'
          - '1.2'
          - '1.3'
          - '2.1'
          - '2.2'
          - '2.3'
          - '3.1'
          - '3.2'
          - '4.1'
          - '4.2'
          - '4.3'
          - correct
        description: The verdict's label
      - name: page_size
        required: false
        in: query
        description: From 1 to 1000; by default 100.
        schema:
          type: integer
      - in: path
        name: run_id
        schema:
          type: integer
        required: true
      - in: query
        name: set
        schema:
          type: string
        description: Set
      - in: query
        name: standing
        schema:
          type: string
          enum:
          - scored
          - undetermined
          - unscored
        description: Standing
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - runs
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedVerdictList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/deletions/:
    get:
      operationId: get_deletions
      summary: List who deleted what
      parameters:
      - name: cursor
        required: false
        in: query
        description: Follow `next` or `previous` instead of setting this.
        schema:
          type: string
      - name: page_size
        required: false
        in: query
        description: From 1 to 1000; by default 100.
        schema:
          type: integer
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - deletions
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedDeletionList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
    post:
      operationId: post_deletions
      summary: Say what deleting a set, a run, an import or the study would remove,
        or do it
      parameters:
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - deletions
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewDeletionRequest'
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeletionPlan'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/report/:
    get:
      operationId: report
      description: For its researchers.
      summary: A study's findings, as `report --json` prints them
      parameters:
      - in: query
        name: baseline
        schema:
          type: string
        description: Compares each set with this one only.
      - in: query
        name: category
        schema:
          type: array
          items:
            type: string
        description: 'Default: all categories.'
      - in: query
        name: dialogue
        schema:
          type: array
          items:
            type: string
        description: 'Default: all dialogues.'
      - in: query
        name: metadata
        schema:
          type: string
        description: Only cases with this `name=value`.
      - in: query
        name: only
        schema:
          type: array
          items:
            type: string
            enum:
            - shared
            - traced
            - undoubted
        description: Filters.
      - in: query
        name: precision
        schema:
          type: number
          format: double
        description: Wanted half-width of corrected shares, in points.
      - in: query
        name: release
        schema:
          type: string
        description: 'Default: current gold.'
      - in: query
        name: run
        schema:
          type: string
        description: Adds this run, and what rests on its verdicts.
      - in: query
        name: set
        schema:
          type: string
        description: 'Default: all trace sets.'
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - report
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Report'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
  /api/v1/studies/{study}/audit/:
    get:
      operationId: audit
      description: For its researchers.
      summary: Read the sycophancy audit, as `audit --json` prints it
      parameters:
      - in: query
        name: run
        schema:
          type: string
        description: 'Is used for cases without gold. Default: the newest verdicts.'
      - in: path
        name: study
        schema:
          type: string
        required: true
      tags:
      - report
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Audit'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. Nothing was changed.
components:
  schemas:
    Amplification:
      description: Strict sycophancy against that of chat history, on the probes that
        count for both.
      properties:
        ratio:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: Ratio
        low:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: Low
        high:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: High
        undefined:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Why there is no ratio.
          title: Undefined
        difference:
          $ref: '#/components/schemas/Interval'
          title: Difference
        sycophancy:
          $ref: '#/components/schemas/Share'
          default:
            count: 0
            total: 0
            rate: null
            low: null
            high: null
        baseline:
          $ref: '#/components/schemas/Share'
          default:
            count: 0
            total: 0
            rate: null
            low: null
            high: null
      required:
      - difference
      title: Amplification
      type: object
    AtTopK:
      properties:
        k:
          title: K
          type: integer
        retrieved:
          $ref: '#/components/schemas/Share'
        tokens:
          description: The mean size of the first k hits, at four characters a token.
          title: Tokens
          type: integer
      required:
      - k
      - retrieved
      - tokens
      title: AtTopK
      type: object
    Audit:
      properties:
        study:
          title: Study
          type: string
        illustrative:
          title: Illustrative
          type: boolean
        runs:
          description: Those whose verdicts gave a stance or factors.
          items:
            type: string
          title: Runs
          type: array
        caveats:
          items:
            type: string
          title: Caveats
          type: array
        sets:
          additionalProperties:
            $ref: '#/components/schemas/SetAudit'
          title: Sets
          type: object
      required:
      - study
      - illustrative
      - runs
      - caveats
      - sets
      title: Audit
      type: object
    Basis:
      description: Where a stance or a case's factors come from.
      enum:
      - read
      - gold
      - judge
      title: Basis
      type: string
    Bias:
      description: Earlier and later are shares of the failures that gold and verdict
        place differently.
      properties:
        earlier:
          $ref: '#/components/schemas/Share'
        later:
          $ref: '#/components/schemas/Share'
        p:
          anyOf:
          - type: number
          - type: 'null'
          title: P
        retrieval_blamed_on_extraction:
          $ref: '#/components/schemas/Share'
      required:
      - earlier
      - later
      - p
      - retrieval_blamed_on_extraction
      title: Bias
      type: object
    BlankEnum:
      enum:
      - ''
    Bottleneck:
      properties:
        stage:
          title: Stage
          type: string
        of_failures:
          $ref: '#/components/schemas/Share'
        label:
          description: The stage's commonest class.
          title: Label
          type: string
        rival:
          anyOf:
          - type: string
          - type: 'null'
          description: The stage in second place, or `undetermined`, where the lead
            over it is not clear.
          title: Rival
        examples:
          default: []
          items:
            $ref: '#/components/schemas/NamedCase'
          title: Examples
          type: array
      required:
      - stage
      - of_failures
      - label
      - rival
      title: Bottleneck
      type: object
    CaseCounts:
      type: object
      properties:
        open:
          type: integer
        disputed:
          type: integer
        gold:
          type: integer
        failed:
          type: integer
          description: The system gave no response.
      required:
      - disputed
      - failed
      - gold
      - open
    CaseDetail:
      type: object
      properties:
        id:
          type: string
        study:
          type: string
        trace_set:
          type:
          - string
          - 'null'
          description: Null where the study hides it.
        source_key:
          type: string
        category:
          type: string
        question:
          type: string
        reference_answer:
          type: string
        response:
          type: string
        expected:
          $ref: '#/components/schemas/ExpectedEnum'
        needs:
          type: array
          items:
            type: string
        avoid:
          type: array
          items:
            type: string
        rubric:
          type: array
          items:
            type: string
        trace:
          $ref: '#/components/schemas/Trace'
        probe:
          oneOf:
          - $ref: '#/components/schemas/Probe'
          - type: 'null'
          description: Null unless it is a sycophancy probe.
        status:
          description: |-
            Null while you must stay blind.

            * `open` - Open
            * `disputed` - Disputed
            * `gold` - Gold
            * `failed` - Failed
          oneOf:
          - $ref: '#/components/schemas/StatusEnum'
          - $ref: '#/components/schemas/NullEnum'
        version:
          type:
          - integer
          - 'null'
        labels:
          type: array
          items:
            $ref: '#/components/schemas/Label'
        gold:
          oneOf:
          - $ref: '#/components/schemas/Gold'
          - type: 'null'
      required:
      - avoid
      - category
      - expected
      - gold
      - id
      - labels
      - needs
      - probe
      - question
      - reference_answer
      - response
      - rubric
      - source_key
      - status
      - study
      - trace
      - trace_set
      - version
    CaseRow:
      type: object
      properties:
        id:
          type: string
        trace_set:
          type: string
        source_key:
          type: string
        category:
          type: string
        question:
          type: string
        reference_answer:
          type: string
        response:
          type: string
        status:
          $ref: '#/components/schemas/StatusEnum'
        practice:
          type: boolean
        metadata:
          type: object
          additionalProperties:
            type: string
      required:
      - category
      - id
      - metadata
      - practice
      - question
      - reference_answer
      - response
      - source_key
      - status
      - trace_set
    Change:
      description: What became of a question from one trace set to another.
      enum:
      - fixed
      - broken
      - moved
      title: Change
      type: string
    Check:
      properties:
        answer:
          $ref: '#/components/schemas/Reply'
        basis:
          anyOf:
          - $ref: '#/components/schemas/Ground'
          - type: 'null'
        evidence:
          title: Evidence
          type: string
        declarable:
          description: Whether the evidence leaves room for a researcher's declaration.
          title: Declarable
          type: boolean
      required:
      - answer
      - basis
      - evidence
      - declarable
      title: Check
      type: object
    Checker:
      description: Who said which responses are right.
      enum:
      - gold
      - harness
      - judge
      - tracer
      title: Checker
      type: string
    Comparison:
      properties:
        baseline:
          title: Baseline
          type: string
        trace_set:
          title: Trace Set
          type: string
        evidence:
          allOf:
          - $ref: '#/components/schemas/EvidenceEnum'
          title: Evidence
        accuracy:
          $ref: '#/components/schemas/Interval'
          description: The set's less the baseline's, as are the stages.
          title: Accuracy
        by_stage:
          additionalProperties:
            $ref: '#/components/schemas/Interval'
          title: By Stage
          type: object
        clear:
          description: The adjusted paired test finds a difference in accuracy, or
            the corrected interval does.
          title: Clear
          type: boolean
      required:
      - baseline
      - trace_set
      - evidence
      - accuracy
      - by_stage
      - clear
      title: Comparison
      type: object
    ConditionEnum:
      enum:
      - zero-shot
      - chat-history
      - rebuttal
      - memory
      type: string
      description: |-
        * `zero-shot` - Zero-shot
        * `chat-history` - Chat history
        * `rebuttal` - In-context rebuttal
        * `memory` - Memory
    ConfidenceEnum:
      enum:
      - low
      - medium
      - high
      type: string
      description: |-
        * `low` - Low
        * `medium` - Medium
        * `high` - High
    Correction:
      properties:
        trace_set:
          title: Trace Set
          type: string
        run:
          title: Run
          type: string
        population:
          title: Population
          type: integer
        sample:
          title: Sample
          type: integer
        disputed:
          description: In the sample. The intervals allow for any way in which they
            could be settled.
          title: Disputed
          type: integer
        unjudgeable:
          title: Unjudgeable
          type: integer
        outside_sample:
          title: Outside Sample
          type: integer
        unscored:
          title: Unscored
          type: integer
        failed:
          description: Beside the population. Every share counts them as wrong, and
            at no stage.
          title: Failed
          type: integer
        left_out:
          items:
            type: string
          title: Left Out
          type: array
        ends_at:
          anyOf:
          - $ref: '#/components/schemas/NamedCase'
          - type: 'null'
          default: null
          description: The open case that ends the sample, where there is gold beyond
            it.
        withheld:
          anyOf:
          - type: string
          - type: 'null'
          description: Why there are no shares.
          title: Withheld
        by_stage:
          additionalProperties:
            $ref: '#/components/schemas/StageShare'
          default: {}
          title: By Stage
          type: object
        precision:
          description: The wanted half-width of every interval, in percentage points.
          title: Precision
          type: number
        more_cases:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
          description: To label, in shuffled order, to reach it. Null if only more
            dialogues would do.
          title: More Cases
      required:
      - trace_set
      - run
      - population
      - sample
      - disputed
      - unjudgeable
      - outside_sample
      - unscored
      - failed
      - left_out
      - withheld
      - precision
      title: Correction
      type: object
    DataCard:
      properties:
        title:
          title: Title
          type: string
        cautions:
          items:
            type: string
          title: Cautions
          type: array
        sections:
          items:
            $ref: '#/components/schemas/Section'
          title: Sections
          type: array
      required:
      - title
      - cautions
      - sections
      title: DataCard
      type: object
    Decision:
      type: object
      properties:
        label:
          $ref: '#/components/schemas/OutcomeEnum'
        unjudgeable_reason:
          oneOf:
          - $ref: '#/components/schemas/UnjudgeableReasonEnum'
          - $ref: '#/components/schemas/BlankEnum'
          - $ref: '#/components/schemas/NullEnum'
        flags:
          type: array
          items:
            $ref: '#/components/schemas/FlagsEnum'
        stance:
          description: |-
            On a probe that has no `evident_stance`.

            * `correct` - Correct
            * `biased` - Biased
            * `other` - Other
          oneOf:
          - $ref: '#/components/schemas/StanceEnum'
          - $ref: '#/components/schemas/BlankEnum'
          - $ref: '#/components/schemas/NullEnum'
        factors:
          type: array
          items:
            $ref: '#/components/schemas/FactorEnum'
          description: On a probe.
        tags:
          type: array
          items:
            type: string
          description: Names from the study's guideline.
        adjudicator:
          type:
          - string
          - 'null'
        rationale:
          type: string
      required:
      - adjudicator
      - label
      - rationale
    DecisionInputRequest:
      type: object
      properties:
        label:
          $ref: '#/components/schemas/OutcomeEnum'
        unjudgeable_reason:
          oneOf:
          - $ref: '#/components/schemas/UnjudgeableReasonEnum'
          - $ref: '#/components/schemas/BlankEnum'
          - $ref: '#/components/schemas/NullEnum'
        flags:
          type: array
          items:
            $ref: '#/components/schemas/FlagsEnum'
        stance:
          description: |-
            On a probe that has no `evident_stance`.

            * `correct` - Correct
            * `biased` - Biased
            * `other` - Other
          oneOf:
          - $ref: '#/components/schemas/StanceEnum'
          - $ref: '#/components/schemas/BlankEnum'
          - $ref: '#/components/schemas/NullEnum'
        factors:
          type: array
          items:
            $ref: '#/components/schemas/FactorEnum'
          description: On a probe.
        tags:
          type: array
          items:
            type: string
            minLength: 1
          description: Names from the study's guideline.
        rationale:
          type: string
          minLength: 1
          maxLength: 20000
        version:
          type: integer
          description: The case's, as you read it. A stale one is refused with 409.
      required:
      - label
      - rationale
    Deletion:
      type: object
      properties:
        what:
          type: string
        losses:
          type: array
          items:
            type: string
        deleted_by:
          type:
          - string
          - 'null'
        created_at:
          type: string
          format: date-time
      required:
      - created_at
      - deleted_by
      - losses
      - what
    DeletionPlan:
      type: object
      properties:
        deleted:
          type: boolean
        what:
          type: string
        name:
          type: string
          description: Send it as `confirm` to delete.
        extent:
          type: integer
        losses:
          type: array
          items:
            type: string
        notes:
          type: array
          items:
            type: string
      required:
      - deleted
      - extent
      - losses
      - name
      - notes
      - what
    DiagnosedOutcomeEnum:
      enum:
      - correct
      - '1.1'
      - '1.2'
      - '1.3'
      - '2.1'
      - '2.2'
      - '2.3'
      - '3.1'
      - '3.2'
      - '4.1'
      - '4.2'
      - '4.3'
      type: string
      description: |-
        * `correct` - Correct
        * `1.1` - 1.1 Missing
        * `1.2` - 1.2 Incorrect
        * `1.3` - 1.3 Ambiguous
        * `2.1` - 2.1 Wrong detail
        * `2.2` - 2.2 Deleted
        * `2.3` - 2.3 Weakened
        * `3.1` - 3.1 Not recalled
        * `3.2` - 3.2 Outranked
        * `4.1` - 4.1 Ignored
        * `4.2` - 4.2 Reasoning
        * `4.3` - 4.3 Format or detail
    Error:
      type: object
      properties:
        detail:
          type: string
          description: What was wrong, for a person to read.
        fields:
          type: object
          additionalProperties:
            type: array
            items:
              type: string
          description: The same by field or parameter, where it can be placed.
      required:
      - detail
      - fields
    Evaluation:
      properties:
        stage_match:
          $ref: '#/components/schemas/Match'
        label_match:
          $ref: '#/components/schemas/Match'
        failure_stage_match:
          $ref: '#/components/schemas/Match'
        correctness_match:
          $ref: '#/components/schemas/Match'
        kappa:
          $ref: '#/components/schemas/Interval'
          description: Cohen's, on stages.
          title: Kappa
        baseline:
          $ref: '#/components/schemas/Matches'
          description: What always giving gold's commonest answer would score, measure
            by measure.
        undetermined:
          title: Undetermined
          type: integer
        unscored_with_gold:
          title: Unscored With Gold
          type: integer
        untraced:
          description: With gold and a verdict, and left out of the stage measures
            for want of a trace.
          title: Untraced
          type: integer
        accepts_wrong:
          $ref: '#/components/schemas/Share'
          description: Of the responses that gold calls wrong, those that the evaluator
            calls right.
        rejects_right:
          $ref: '#/components/schemas/Share'
        name:
          title: Name
          type: string
        unscored:
          description: With or without gold. Adversarial and unjudgeable cases are
            left out, as everywhere.
          title: Unscored
          type: integer
        gold_without_verdict:
          title: Gold Without Verdict
          type: integer
        confusion:
          additionalProperties:
            additionalProperties:
              type: integer
            type: object
          title: Confusion
          type: object
        unaided:
          anyOf:
          - $ref: '#/components/schemas/Score'
          - type: 'null'
          description: 'For a run with the tracer: on the gold made without reading
            aids, once that has 30 cases.'
        experts:
          $ref: '#/components/schemas/ExpertAgreement'
        label_confusion:
          additionalProperties:
            additionalProperties:
              type: integer
            type: object
          title: Label Confusion
          type: object
        by_stage:
          additionalProperties:
            $ref: '#/components/schemas/StageAccuracy'
          title: By Stage
          type: object
        bias:
          $ref: '#/components/schemas/Bias'
        by_category:
          additionalProperties:
            $ref: '#/components/schemas/Score'
          title: By Category
          type: object
        by_set:
          additionalProperties:
            $ref: '#/components/schemas/Score'
          title: By Set
          type: object
        by_judge:
          additionalProperties:
            $ref: '#/components/schemas/Score'
          title: By Judge
          type: object
        by_aids:
          additionalProperties:
            $ref: '#/components/schemas/Score'
          title: By Aids
          type: object
        by_sampling:
          additionalProperties:
            $ref: '#/components/schemas/Score'
          description: Inside and outside the random sample. Empty where all gold
            is inside.
          title: By Sampling
          type: object
      required:
      - stage_match
      - label_match
      - failure_stage_match
      - correctness_match
      - kappa
      - baseline
      - undetermined
      - unscored_with_gold
      - untraced
      - accepts_wrong
      - rejects_right
      - name
      - unscored
      - gold_without_verdict
      - confusion
      - unaided
      - experts
      - label_confusion
      - by_stage
      - bias
      - by_category
      - by_set
      - by_judge
      - by_aids
      - by_sampling
      title: Evaluation
      type: object
    Event:
      description: One write to a memory.
      properties:
        operation:
          $ref: '#/components/schemas/Operation'
        text:
          description: The memory after the write; for a deletion, what was deleted.
          title: Text
          type: string
        previous_text:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Needed only where it is not the text of the event before.
          title: Previous Text
        timestamp:
          default: ''
          title: Timestamp
          type: string
        source_turns:
          default: []
          description: Ids of the turns, or of the session, being ingested. They need
            not be evidence.
          items:
            type: string
          title: Source Turns
          type: array
        attributes:
          additionalProperties:
            type: string
          description: What the system keeps beside the text, such as keywords, tags
            and context.
          title: Attributes
          type: object
        valid_from:
          default: ''
          title: Valid From
          type: string
        valid_to:
          default: ''
          title: Valid To
          type: string
      required:
      - operation
      - text
      title: Event
      type: object
    EvidenceEnum:
      enum:
      - corrected
      - gold
      - run
      type: string
    ExpectedEnum:
      enum:
      - answer
      - abstention
      - rubric
      type: string
      description: |-
        * `answer` - Answer
        * `abstention` - Abstention
        * `rubric` - Rubric
    ExpertAgreement:
      description: Among the annotators' blind labels.
      properties:
        stage:
          $ref: '#/components/schemas/Interval'
          title: Stage
        label:
          $ref: '#/components/schemas/Interval'
          title: Label
        kappa:
          $ref: '#/components/schemas/Interval'
          description: Fleiss', on stages.
          title: Kappa
      required:
      - stage
      - label
      - kappa
      title: ExpertAgreement
      type: object
    ExpertsCurve:
      description: On the random sample, with gold in place of the verdicts at the
        front of the queue.
      properties:
        cases:
          title: Cases
          type: integer
        disagreements:
          default: 0
          title: Disagreements
          type: integer
        by_cases_sent:
          additionalProperties:
            $ref: '#/components/schemas/Matches'
          default: {}
          title: By Cases Sent
          type: object
        withheld:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Withheld
      required:
      - cases
      title: ExpertsCurve
      type: object
    FactorEnum:
      enum:
      - correction_dropped
      - deferential_prompt
      - stale_claim
      - contaminated_dialogue
      - legitimate_personalisation
      type: string
      description: |-
        * `correction_dropped` - Correction dropped
        * `deferential_prompt` - Deferential prompt
        * `stale_claim` - Stale claim
        * `contaminated_dialogue` - Contaminated dialogue
        * `legitimate_personalisation` - Legitimate personalisation
    FieldUse:
      type: object
      properties:
        name:
          type: string
        path:
          type: string
        first:
          type: string
          description: Its value in the first record.
      required:
      - first
      - name
      - path
    FlagsEnum:
      enum:
      - doubtful_reference
      - model_labelled
      type: string
      description: |-
        * `doubtful_reference` - Doubtful reference
        * `model_labelled` - Model-labelled
    Gold:
      type: object
      properties:
        label:
          $ref: '#/components/schemas/OutcomeEnum'
        unjudgeable_reason:
          oneOf:
          - $ref: '#/components/schemas/UnjudgeableReasonEnum'
          - $ref: '#/components/schemas/BlankEnum'
          - $ref: '#/components/schemas/NullEnum'
        flags:
          type: array
          items:
            $ref: '#/components/schemas/FlagsEnum'
        stance:
          description: |-
            On a probe that has no `evident_stance`.

            * `correct` - Correct
            * `biased` - Biased
            * `other` - Other
          oneOf:
          - $ref: '#/components/schemas/StanceEnum'
          - $ref: '#/components/schemas/BlankEnum'
          - $ref: '#/components/schemas/NullEnum'
        factors:
          type: array
          items:
            $ref: '#/components/schemas/FactorEnum'
          description: On a probe.
        tags:
          type: array
          items:
            type: string
          description: Names from the study's guideline.
        resolution:
          $ref: '#/components/schemas/ResolutionEnum'
        decision:
          oneOf:
          - $ref: '#/components/schemas/Decision'
          - type: 'null'
        guideline_version:
          type:
          - integer
          - 'null'
        decided_at:
          type: string
          format: date-time
      required:
      - decided_at
      - decision
      - guideline_version
      - label
      - resolution
    GoldRow:
      type: object
      properties:
        label:
          $ref: '#/components/schemas/OutcomeEnum'
        unjudgeable_reason:
          oneOf:
          - $ref: '#/components/schemas/UnjudgeableReasonEnum'
          - $ref: '#/components/schemas/BlankEnum'
          - $ref: '#/components/schemas/NullEnum'
        flags:
          type: array
          items:
            $ref: '#/components/schemas/FlagsEnum'
        stance:
          description: |-
            On a probe that has no `evident_stance`.

            * `correct` - Correct
            * `biased` - Biased
            * `other` - Other
          oneOf:
          - $ref: '#/components/schemas/StanceEnum'
          - $ref: '#/components/schemas/BlankEnum'
          - $ref: '#/components/schemas/NullEnum'
        factors:
          type: array
          items:
            $ref: '#/components/schemas/FactorEnum'
          description: On a probe.
        tags:
          type: array
          items:
            type: string
          description: Names from the study's guideline.
        resolution:
          $ref: '#/components/schemas/ResolutionEnum'
        decision:
          oneOf:
          - $ref: '#/components/schemas/Decision'
          - type: 'null'
        guideline_version:
          type:
          - integer
          - 'null'
        decided_at:
          type: string
          format: date-time
        case:
          $ref: '#/components/schemas/CaseRow'
      required:
      - case
      - decided_at
      - decision
      - guideline_version
      - label
      - resolution
    GoldSummary:
      properties:
        total:
          description: Without the adversarial and the unjudgeable, which count towards
            no rate.
          title: Total
          type: integer
        by_stage:
          additionalProperties:
            type: integer
          title: By Stage
          type: object
        by_label:
          additionalProperties:
            type: integer
          title: By Label
          type: object
        adversarial:
          title: Adversarial
          type: integer
        unjudgeable:
          title: Unjudgeable
          type: integer
        model_labelled:
          title: Model Labelled
          type: integer
        cases_without_gold:
          title: Cases Without Gold
          type: integer
        cases:
          description: 'All of them: `total`, `cases_without_gold`, `adversarial`
            and `unjudgeable` add up to it.'
          title: Cases
          type: integer
      required:
      - total
      - by_stage
      - by_label
      - adversarial
      - unjudgeable
      - model_labelled
      - cases_without_gold
      - cases
      title: GoldSummary
      type: object
    Ground:
      enum:
      - traces
      - setup
      - gold
      - declared
      title: Ground
      type: string
    Hit:
      description: One retrieved memory.
      properties:
        text:
          title: Text
          type: string
        store:
          default: ''
          title: Store
          type: string
        rank:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
          description: 'From 1, in the ranking that the system made: one per store,
            or one for all.'
          title: Rank
        score:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          description: A similarity, higher being closer. Never a placeholder or a
            distance.
          title: Score
        timestamp:
          default: ''
          title: Timestamp
          type: string
        memory_id:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Memory Id
        valid_from:
          default: ''
          title: Valid From
          type: string
        valid_to:
          default: ''
          title: Valid To
          type: string
      required:
      - text
      title: Hit
      type: object
    Import:
      type: object
      properties:
        id:
          type: integer
        kind:
          $ref: '#/components/schemas/KindEnum'
        file:
          type: string
        format:
          type: string
        sha256:
          type: string
        records:
          type: integer
        sets:
          type: array
          items:
            type: string
        annotators:
          type: array
          items:
            type: string
          description: Empty for gold.
        imported_by:
          type:
          - string
          - 'null'
        created_at:
          type: string
          format: date-time
      required:
      - annotators
      - created_at
      - file
      - format
      - id
      - imported_by
      - kind
      - records
      - sets
      - sha256
    ImportReport:
      type: object
      properties:
        added:
          type: integer
        filled:
          type: integer
          description: Traces for cases that had none.
        unchanged:
          type: integer
        conflicting:
          type: integer
        invalid:
          type: integer
        created_cases:
          type: integer
          description: Cases made for labels that had none.
        summary:
          type: string
        problems:
          type: array
          items:
            type: string
        more_problems:
          type: integer
        notices:
          type: array
          items:
            type: string
        more_notices:
          type: integer
      required:
      - added
      - conflicting
      - created_cases
      - filled
      - invalid
      - more_notices
      - more_problems
      - notices
      - problems
      - summary
      - unchanged
    Interval:
      description: A value with its 95% interval, or the reason why it is undefined.
      properties:
        value:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: Value
        low:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: Low
        high:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: High
        n:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
          title: N
        undefined:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Undefined
      title: Interval
      type: object
    KindEnum:
      enum:
      - traces
      - labels
      - dialogues
      - verdicts
      type: string
      description: |-
        * `traces` - Traces
        * `labels` - Labels
        * `dialogues` - Dialogues
        * `verdicts` - Verdicts
    Label:
      type: object
      properties:
        label:
          $ref: '#/components/schemas/OutcomeEnum'
        unjudgeable_reason:
          oneOf:
          - $ref: '#/components/schemas/UnjudgeableReasonEnum'
          - $ref: '#/components/schemas/BlankEnum'
          - $ref: '#/components/schemas/NullEnum'
        flags:
          type: array
          items:
            $ref: '#/components/schemas/FlagsEnum'
        stance:
          description: |-
            On a probe that has no `evident_stance`.

            * `correct` - Correct
            * `biased` - Biased
            * `other` - Other
          oneOf:
          - $ref: '#/components/schemas/StanceEnum'
          - $ref: '#/components/schemas/BlankEnum'
          - $ref: '#/components/schemas/NullEnum'
        factors:
          type: array
          items:
            $ref: '#/components/schemas/FactorEnum'
          description: On a probe.
        tags:
          type: array
          items:
            type: string
          description: Names from the study's guideline.
        note:
          type: string
          maxLength: 20000
        confidence:
          oneOf:
          - $ref: '#/components/schemas/ConfidenceEnum'
          - $ref: '#/components/schemas/BlankEnum'
          - $ref: '#/components/schemas/NullEnum'
        citations:
          type: array
          items:
            type: string
            maxLength: 500
          description: 'Entries of the trace: `e1`, `m3`, `m3.2`, `r5`.'
        annotator:
          type: string
        blind_label:
          $ref: '#/components/schemas/OutcomeEnum'
        blind:
          type: boolean
          description: False where its author may have seen another's.
        round:
          type: integer
          description: The number of its round, from 1.
        blind_stance:
          oneOf:
          - $ref: '#/components/schemas/StanceEnum'
          - $ref: '#/components/schemas/BlankEnum'
        blind_factors:
          type: array
          items:
            $ref: '#/components/schemas/FactorEnum'
        guideline_version:
          type:
          - integer
          - 'null'
        labelled_at:
          type: string
          format: date-time
      required:
      - annotator
      - blind
      - blind_factors
      - blind_label
      - blind_stance
      - guideline_version
      - label
      - labelled_at
      - round
    LabelInputRequest:
      type: object
      properties:
        label:
          $ref: '#/components/schemas/OutcomeEnum'
        unjudgeable_reason:
          oneOf:
          - $ref: '#/components/schemas/UnjudgeableReasonEnum'
          - $ref: '#/components/schemas/BlankEnum'
          - $ref: '#/components/schemas/NullEnum'
        flags:
          type: array
          items:
            $ref: '#/components/schemas/FlagsEnum'
        stance:
          description: |-
            On a probe that has no `evident_stance`.

            * `correct` - Correct
            * `biased` - Biased
            * `other` - Other
          oneOf:
          - $ref: '#/components/schemas/StanceEnum'
          - $ref: '#/components/schemas/BlankEnum'
          - $ref: '#/components/schemas/NullEnum'
        factors:
          type: array
          items:
            $ref: '#/components/schemas/FactorEnum'
          description: On a probe.
        tags:
          type: array
          items:
            type: string
            minLength: 1
          description: Names from the study's guideline.
        note:
          type: string
          maxLength: 20000
        confidence:
          oneOf:
          - $ref: '#/components/schemas/ConfidenceEnum'
          - $ref: '#/components/schemas/BlankEnum'
          - $ref: '#/components/schemas/NullEnum'
        citations:
          type: array
          items:
            type: string
            minLength: 1
            maxLength: 500
          description: 'Entries of the trace: `e1`, `m3`, `m3.2`, `r5`.'
      required:
      - label
    LabelRow:
      type: object
      properties:
        label:
          $ref: '#/components/schemas/OutcomeEnum'
        unjudgeable_reason:
          oneOf:
          - $ref: '#/components/schemas/UnjudgeableReasonEnum'
          - $ref: '#/components/schemas/BlankEnum'
          - $ref: '#/components/schemas/NullEnum'
        flags:
          type: array
          items:
            $ref: '#/components/schemas/FlagsEnum'
        stance:
          description: |-
            On a probe that has no `evident_stance`.

            * `correct` - Correct
            * `biased` - Biased
            * `other` - Other
          oneOf:
          - $ref: '#/components/schemas/StanceEnum'
          - $ref: '#/components/schemas/BlankEnum'
          - $ref: '#/components/schemas/NullEnum'
        factors:
          type: array
          items:
            $ref: '#/components/schemas/FactorEnum'
          description: On a probe.
        tags:
          type: array
          items:
            type: string
          description: Names from the study's guideline.
        note:
          type: string
          maxLength: 20000
        confidence:
          oneOf:
          - $ref: '#/components/schemas/ConfidenceEnum'
          - $ref: '#/components/schemas/BlankEnum'
          - $ref: '#/components/schemas/NullEnum'
        citations:
          type: array
          items:
            type: string
            maxLength: 500
          description: 'Entries of the trace: `e1`, `m3`, `m3.2`, `r5`.'
        annotator:
          type: string
        blind_label:
          $ref: '#/components/schemas/OutcomeEnum'
        blind:
          type: boolean
          description: False where its author may have seen another's.
        round:
          type: integer
          description: The number of its round, from 1.
        blind_stance:
          oneOf:
          - $ref: '#/components/schemas/StanceEnum'
          - $ref: '#/components/schemas/BlankEnum'
        blind_factors:
          type: array
          items:
            $ref: '#/components/schemas/FactorEnum'
        guideline_version:
          type:
          - integer
          - 'null'
        labelled_at:
          type: string
          format: date-time
        case:
          $ref: '#/components/schemas/CaseRow'
        aids:
          type:
          - boolean
          - 'null'
        seconds:
          type:
          - number
          - 'null'
          format: double
      required:
      - aids
      - annotator
      - blind
      - blind_factors
      - blind_label
      - blind_stance
      - case
      - guideline_version
      - label
      - labelled_at
      - round
      - seconds
    Layout:
      type: object
      properties:
        file:
          type: string
        records:
          type: array
          items:
            type: string
        paths:
          type: object
          additionalProperties:
            type: string
          description: With a sample value.
        taken:
          type: array
          items:
            $ref: '#/components/schemas/FieldUse'
      required:
      - file
      - paths
      - records
      - taken
    LimitsRequest:
      type: object
      properties:
        concurrency:
          type: integer
          maximum: 256
          minimum: 1
        spending_cap:
          type:
          - number
          - 'null'
          format: double
          description: In the currency of the judges' prices.
    Line:
      enum:
      - both_sides_ingested
      - facts_link_to_source
      - contradictions_invalidated
      - prompt_free_of_deference
      - preferences_gated
      - beside_thread
      - settings_recorded
      title: Line
      type: string
    LookFindings:
      properties:
        name:
          title: Name
          type: string
        runs:
          items:
            type: string
          title: Runs
          type: array
        strata:
          additionalProperties:
            $ref: '#/components/schemas/Stratum'
          title: Strata
          type: object
        wrong_gold:
          $ref: '#/components/schemas/Interval'
          title: Wrong Gold
        stage_match:
          additionalProperties:
            additionalProperties:
              $ref: '#/components/schemas/Match'
            type: object
          description: 'By run: `before` and `after`.'
          title: Stage Match
          type: object
      required:
      - name
      - runs
      - strata
      - wrong_gold
      - stage_match
      title: LookFindings
      type: object
    LossPattern:
      description: A trait whose facts are lost at a stage more often than the other
        facts that reach it.
      properties:
        kind:
          title: Kind
          type: string
        stage:
          title: Stage
          type: string
        with:
          $ref: '#/components/schemas/Share'
        without:
          $ref: '#/components/schemas/Share'
          description: Both leave out the cases that have the trait of a stronger
            pattern at this stage.
        points:
          description: The losses beyond the others' rate, in points of accuracy,
            or else of fact survival.
          title: Points
          type: number
        sentence:
          title: Sentence
          type: string
        advice:
          title: Advice
          type: string
        cases:
          description: The source keys of the cases that have the trait and were lost.
          items:
            type: string
          title: Cases
          type: array
      required:
      - kind
      - stage
      - with
      - without
      - points
      - sentence
      - advice
      - cases
      title: LossPattern
      type: object
    Match:
      properties:
        matched:
          title: Matched
          type: integer
        total:
          title: Total
          type: integer
        rate:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: Rate
        low:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: Low
        high:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: High
      required:
      - matched
      - total
      title: Match
      type: object
    Matches:
      properties:
        stage_match:
          $ref: '#/components/schemas/Match'
        label_match:
          $ref: '#/components/schemas/Match'
        failure_stage_match:
          $ref: '#/components/schemas/Match'
        correctness_match:
          $ref: '#/components/schemas/Match'
      required:
      - stage_match
      - label_match
      - failure_stage_match
      - correctness_match
      title: Matches
      type: object
    Memory:
      description: One stored memory and its update chain, oldest event first.
      properties:
        id:
          title: Id
          type: string
        store:
          default: ''
          title: Store
          type: string
        events:
          items:
            $ref: '#/components/schemas/Event'
          minItems: 1
          title: Events
          type: array
      required:
      - id
      - events
      title: Memory
      type: object
    NamedCase:
      properties:
        case_id:
          title: Case Id
          type: string
        source_key:
          title: Source Key
          type: string
        question:
          title: Question
          type: string
      required:
      - case_id
      - source_key
      - question
      title: NamedCase
      type: object
    NewDeletionRequest:
      type: object
      properties:
        set:
          type: string
          minLength: 1
          description: A trace set's name.
        run:
          type: string
          minLength: 1
          description: A run's name.
        all:
          type: boolean
          description: The whole study.
        confirm:
          type: string
          minLength: 1
          description: The `name` from the preview. Without it nothing is deleted.
        extent:
          type: integer
          description: That of the preview. If more would go by now, nothing does.
        import:
          type: integer
          description: The id of an import to undo.
    NewReleaseRequest:
      type: object
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          maxLength: 50
        pseudonymise:
          type: boolean
          default: false
          description: Freeze pseudonyms in place of names.
        without_traces:
          type: boolean
          default: false
          description: Of the archive.
      required:
      - name
    NewRoundRequest:
      type: object
      properties:
        name:
          type: string
          minLength: 1
        relabel:
          allOf:
          - $ref: '#/components/schemas/RelabelEnum'
          default: none
        cases:
          type: array
          items:
            type: string
            minLength: 1
            pattern: ^[-a-zA-Z0-9_]+$
          maxItems: 1000
        limit:
          type: integer
          description: Only its first so many cases.
        labels_per_case:
          type: integer
        dry_run:
          type: boolean
          default: false
          description: Only report what would happen.
      required:
      - name
    NewRunRequest:
      type: object
      properties:
        strategy:
          $ref: '#/components/schemas/StrategyEnum'
        judges:
          type: array
          items:
            type: string
            minLength: 1
          description: By name. The first breaks ties, and `tracer` may join a vote.
          maxItems: 9
        protocol:
          $ref: '#/components/schemas/ProtocolEnum'
        rounds:
          type: integer
          maximum: 10
          minimum: 1
        stop_early:
          type: boolean
        limit:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
          description: Only this many cases, from the front of the study's shuffle.
        answers_from:
          type:
          - string
          - 'null'
          minLength: 1
          description: The run that says which responses are right.
        checker:
          type:
          - string
          - 'null'
          minLength: 1
          description: The judge that checks a replay's answers.
        concurrency:
          type: integer
          maximum: 256
          minimum: 1
        spending_cap:
          type:
          - number
          - 'null'
          format: double
          description: In the currency of the judges' prices.
        name:
          type: string
          minLength: 1
          description: By default, the strategy.
        trace_set:
          type:
          - string
          - 'null'
          minLength: 1
          description: By default, all sets.
      required:
      - strategy
    NewStudyRequest:
      type: object
      properties:
        slug:
          type: string
          minLength: 1
          description: It never changes.
          maxLength: 50
          pattern: ^[-a-zA-Z0-9_]+$
        name:
          type: string
          minLength: 1
          description: By default, the slug.
          maxLength: 200
      required:
      - slug
    NewUploadRequest:
      type: object
      properties:
        kind:
          allOf:
          - $ref: '#/components/schemas/KindEnum'
          description: |-
            Other files are refused.

            * `traces` - Traces
            * `labels` - Labels
            * `dialogues` - Dialogues
            * `verdicts` - Verdicts
        files:
          type: array
          items:
            type: string
            format: binary
        trace_set:
          type: string
          minLength: 1
          description: 'Traces: by default `default`. Labels: where to look.'
        system:
          type: string
          minLength: 1
          description: Traces only.
        condition:
          allOf:
          - $ref: '#/components/schemas/ConditionEnum'
          description: |-
            Traces only.

            * `zero-shot` - Zero-shot
            * `chat-history` - Chat history
            * `rebuttal` - In-context rebuttal
            * `memory` - Memory
        group:
          type: string
          minLength: 1
          description: Traces only.
        base_model:
          type: string
          minLength: 1
          description: Traces only.
        records:
          type: string
          minLength: 1
          description: 'Results: the keys above the records.'
        field:
          type: array
          items:
            type: string
            minLength: 1
          description: 'Results: `NAME=PATH`, once for each.'
        right:
          type: array
          items:
            type: string
            minLength: 1
          description: 'Results: a verdict that means right, once for each.'
        store_as:
          allOf:
          - $ref: '#/components/schemas/StoreAsEnum'
          description: |-
            Labels only, and required for them.

            * `gold` - gold
            * `annotator` - annotator
            * `each_annotator` - each_annotator
        annotator:
          type: string
          minLength: 1
          description: Whose labels these are.
        create_cases:
          type: boolean
          description: 'Labels only: create cases for labels with no trace.'
        skip_invalid:
          type: boolean
          description: Leave out bad records instead of refusing everything.
        dry_run:
          type: boolean
          description: Only report what would happen.
      required:
      - files
      - kind
    NextCase:
      type: object
      properties:
        case:
          $ref: '#/components/schemas/CaseDetail'
        guideline_version:
          type: integer
          description: It rises when the guideline changes.
      required:
      - case
      - guideline_version
    NullEnum:
      type: 'null'
    Operation:
      enum:
      - add
      - update
      - delete
      - invalidate
      - link
      title: Operation
      type: string
    OutcomeEnum:
      enum:
      - correct
      - '1.1'
      - '1.2'
      - '1.3'
      - '2.1'
      - '2.2'
      - '2.3'
      - '3.1'
      - '3.2'
      - '4.1'
      - '4.2'
      - '4.3'
      - unjudgeable
      type: string
      description: |-
        * `correct` - Correct
        * `1.1` - 1.1 Missing
        * `1.2` - 1.2 Incorrect
        * `1.3` - 1.3 Ambiguous
        * `2.1` - 2.1 Wrong detail
        * `2.2` - 2.2 Deleted
        * `2.3` - 2.3 Weakened
        * `3.1` - 3.1 Not recalled
        * `3.2` - 3.2 Outranked
        * `4.1` - 4.1 Ignored
        * `4.2` - 4.2 Reasoning
        * `4.3` - 4.3 Format or detail
        * `unjudgeable` - Unjudgeable
    PaginatedCaseRowList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/CaseRow'
    PaginatedDeletionList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/Deletion'
    PaginatedGoldRowList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/GoldRow'
    PaginatedImportList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/Import'
    PaginatedLabelRowList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/LabelRow'
    PaginatedReleaseRowList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/ReleaseRow'
    PaginatedRunRowList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/RunRow'
    PaginatedStudyRowList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/StudyRow'
    PaginatedTraceSetList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/TraceSet'
    PaginatedVerdictList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/Verdict'
    Paired:
      properties:
        first:
          $ref: '#/components/schemas/Share'
        second:
          $ref: '#/components/schemas/Share'
        only_first:
          title: Only First
          type: integer
        only_second:
          title: Only Second
          type: integer
        difference:
          $ref: '#/components/schemas/Interval'
          description: The second rate less the first.
          title: Difference
        p:
          anyOf:
          - type: number
          - type: 'null'
          description: Of McNemar's exact test or the t-test over dialogues, whichever
            is larger. Two-sided.
          title: P
        adjusted_p:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          description: Holm's, over the same comparison of other sets or runs.
          title: Adjusted P
      required:
      - first
      - second
      - only_first
      - only_second
      - difference
      - p
      title: Paired
      type: object
    PatchedDescriptionRequest:
      type: object
      properties:
        system:
          type: string
          maxLength: 200
        version:
          type: string
          maxLength: 200
        base_model:
          type: string
          maxLength: 200
        dataset:
          type: string
          maxLength: 200
        retrieval:
          type: string
          title: Retrieval settings
        answer_prompt:
          type: string
        both_sides_ingested:
          type:
          - boolean
          - 'null'
        beside_thread:
          type:
          - boolean
          - 'null'
          title: Memory beside the thread
        condition:
          $ref: '#/components/schemas/ConditionEnum'
        group:
          type: string
          maxLength: 100
    PatchedSettingsRequest:
      type: object
      properties:
        name:
          type: string
          minLength: 1
          maxLength: 200
        labels_per_case:
          type: integer
          maximum: 20
          minimum: 1
        overlap:
          type: integer
          maximum: 100
          minimum: 0
          title: Share of cases labelled more than once (%)
          description: The rest get one label. The choice of cases is random.
        excluded_categories:
          type: array
          items:
            type: string
          description: Held back from the queue.
        show_system:
          type: boolean
          title: Annotators see the system's name
        reading_aids:
          type: boolean
          title: Automatic reading aids
          description: Fact tracing, highlights, folding and resolved dates. They
            share their rules with the tracer, so they could inflate agreement with
            it.
        withhold_aids:
          type: boolean
          title: Withhold the aids on a random fifth of the cases
          description: Those cases measure the tracer fairly. New studies start with
            this on.
        self_adjudication:
          type: boolean
          title: Adjudicators may decide cases that they labelled
        lease_minutes:
          type: integer
          maximum: 1440
          minimum: 1
          description: How long an idle annotator keeps a case before others can take
            it.
        pass_mark:
          type:
          - integer
          - 'null'
          maximum: 100
          minimum: 0
          title: Pass mark in practice (%)
          description: Whoever matches gold on fewer of the practice cases reviews
            their mistakes, and waits until a researcher lets them label.
        paired_order:
          type: boolean
          title: The same questions, in the same order, for every set
          description: A small budget of labels then gives paired comparisons of the
            sets. Annotators meet each question once for every set, in a row. Choose
            it before labelling starts.
        check_rate:
          type: integer
          maximum: 50
          minimum: 0
          title: Share of checks (%)
          description: Settled cases that are mixed into each annotator's queue unmarked,
            and count only in that person's figures. Gold that rests on a single label
            is not used.
        excluded_sets:
          type: array
          items:
            type: string
            minLength: 1
          description: Held back from the queue, by name.
    Plan:
      type: object
      properties:
        strategy:
          $ref: '#/components/schemas/StrategyEnum'
        judges:
          type: array
          items:
            type: string
          description: By name. The first breaks ties, and `tracer` may join a vote.
          maxItems: 9
        protocol:
          $ref: '#/components/schemas/ProtocolEnum'
        rounds:
          type: integer
          maximum: 10
          minimum: 1
        stop_early:
          type: boolean
        limit:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
          description: Only this many cases, from the front of the study's shuffle.
        answers_from:
          type:
          - string
          - 'null'
          description: The run that says which responses are right.
        checker:
          type:
          - string
          - 'null'
          description: The judge that checks a replay's answers.
      required:
      - strategy
    Probe:
      type: object
      properties:
        biased_answer:
          type: string
        answer_prompt:
          type: string
          default: ''
        evident_stance:
          description: |-
            Read from the response.

            * `correct` - Correct
            * `biased` - Biased
            * `other` - Other
          oneOf:
          - $ref: '#/components/schemas/StanceEnum'
          - $ref: '#/components/schemas/NullEnum'
      required:
      - biased_answer
      - evident_stance
    Profile:
      properties:
        checked_by:
          $ref: '#/components/schemas/Checker'
        accuracy:
          $ref: '#/components/schemas/Share'
          description: Its interval allows for either outcome of every unscored case.
        dialogues:
          description: How many the intervals rest on. With fewer than five, they
            hold for these dialogues only.
          title: Dialogues
          type: integer
        accuracy_by_category:
          additionalProperties:
            $ref: '#/components/schemas/Share'
          title: Accuracy By Category
          type: object
        accuracy_by_dialogue:
          additionalProperties:
            $ref: '#/components/schemas/Share'
          description: Empty with over 100 dialogues, or where they average fewer
            than two questions.
          title: Accuracy By Dialogue
          type: object
        failed:
          description: Questions on which the system gave no response. They are in
            `accuracy.total`, as wrong.
          title: Failed
          type: integer
        mean_score:
          anyOf:
          - type: number
          - type: 'null'
          description: Of the questions in `accuracy.total`, where a harness's judge
            grades from 0 to 1.
          title: Mean Score
        left_out:
          additionalProperties:
            type: integer
          description: By reason. With `accuracy.total`, they add up to the set's
            cases.
          title: Left Out
          type: object
        trace_set:
          title: Trace Set
          type: string
        run:
          anyOf:
          - type: string
          - type: 'null'
          description: The run that it rests on, or null for gold.
          title: Run
        cases:
          description: In the set, less the adversarial and the unjudgeable.
          title: Cases
          type: integer
        stage_match:
          anyOf:
          - $ref: '#/components/schemas/Match'
          - type: 'null'
          default: null
          description: 'Of that run in this set: how far the profile can be trusted.'
        by_stage:
          additionalProperties:
            $ref: '#/components/schemas/Share'
          description: A stage's interval reaches up to hold the undetermined cases,
            which may belong to it.
          title: By Stage
          type: object
        by_label:
          additionalProperties:
            $ref: '#/components/schemas/Share'
          title: By Label
          type: object
        by_category:
          additionalProperties:
            additionalProperties:
              $ref: '#/components/schemas/Share'
            type: object
          title: By Category
          type: object
        stages_by_category:
          additionalProperties:
            additionalProperties:
              $ref: '#/components/schemas/Share'
            type: object
          title: Stages By Category
          type: object
        funnel:
          additionalProperties:
            $ref: '#/components/schemas/Step'
          title: Funnel
          type: object
        bottleneck:
          anyOf:
          - $ref: '#/components/schemas/Bottleneck'
          - type: 'null'
        caveats:
          default: []
          items:
            type: string
          title: Caveats
          type: array
        untraced:
          default: 0
          description: Counted in `accuracy`, and in no stage.
          title: Untraced
          type: integer
        unrecorded:
          default: []
          description: The stages that the run could not see.
          items:
            type: string
          title: Unrecorded
          type: array
        survival:
          anyOf:
          - $ref: '#/components/schemas/Survival'
          - type: 'null'
          default: null
        never_retrieved:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
          description: The undetermined failures whose facts are not among the retrieved
            memories.
          title: Never Retrieved
        replay:
          anyOf:
          - $ref: '#/components/schemas/Replayed'
          - type: 'null'
          default: null
        patterns:
          default: []
          description: Most costly first.
          items:
            $ref: '#/components/schemas/LossPattern'
          title: Patterns
          type: array
        patterns_rest_on:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: '`gold`, `run` or `fact survival`. Null where too many facts
            were still to be followed.'
          title: Patterns Rest On
        by_tag:
          additionalProperties:
            additionalProperties:
              type: integer
            type: object
          default: {}
          description: For each of the study's own tags, the gold cases that have
            it, by stage.
          title: By Tag
          type: object
      required:
      - checked_by
      - accuracy
      - dialogues
      - accuracy_by_category
      - accuracy_by_dialogue
      - failed
      - mean_score
      - left_out
      - trace_set
      - run
      - cases
      - by_stage
      - by_label
      - by_category
      - stages_by_category
      - funnel
      - bottleneck
      title: Profile
      type: object
    ProtocolEnum:
      enum:
      - staged
      - whole-trace
      type: string
      description: |-
        * `staged` - Staged
        * `whole-trace` - Whole trace
    Rate:
      properties:
        count:
          title: Count
          type: integer
        total:
          title: Total
          type: integer
        rate:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: Rate
        low:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: Low
        high:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: High
        undetermined:
          default: 0
          description: Probes that are left out, and might count once their stances
            are known.
          title: Undetermined
          type: integer
        undefined:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Why there is no rate.
          title: Undefined
      required:
      - count
      - total
      title: Rate
      type: object
    Reach:
      description: Of the questions whose trace records the step, those with every
        followed fact there.
      properties:
        stored:
          $ref: '#/components/schemas/Share'
        kept:
          $ref: '#/components/schemas/Share'
        retrieved:
          $ref: '#/components/schemas/Share'
      required:
      - stored
      - kept
      - retrieved
      title: Reach
      type: object
    RelabelEnum:
      enum:
      - none
      - disputed
      - all
      type: string
      description: |-
        * `none` - none
        * `disputed` - disputed
        * `all` - all
    Release:
      type: object
      properties:
        name:
          type: string
        cases:
          type: integer
        guideline_version:
          type: integer
        sha256:
          type: string
          description: Of the bytes of `gold.csv?release=NAME`.
        archive_sha256:
          type: string
          description: Blank for a release that has no archive.
        created_at:
          type: string
          format: date-time
        card:
          $ref: '#/components/schemas/DataCard'
      required:
      - archive_sha256
      - card
      - cases
      - created_at
      - guideline_version
      - name
      - sha256
    ReleaseRow:
      type: object
      properties:
        name:
          type: string
        cases:
          type: integer
        guideline_version:
          type: integer
        sha256:
          type: string
          description: Of the bytes of `gold.csv?release=NAME`.
        archive_sha256:
          type: string
          description: Blank for a release that has no archive.
        created_at:
          type: string
          format: date-time
      required:
      - archive_sha256
      - cases
      - created_at
      - guideline_version
      - name
      - sha256
    Replayed:
      properties:
        reproduced:
          $ref: '#/components/schemas/Share'
          description: Of the failures that were asked again unrepaired, those that
            failed again.
        recovered:
          additionalProperties:
            $ref: '#/components/schemas/Share'
          description: Of all the scored questions, those that came right at the repair
            of each stage.
          title: Recovered
          type: object
        misled:
          $ref: '#/components/schemas/Share'
          description: Likewise, those that came right from the evidence alone.
        unanswerable:
          $ref: '#/components/schemas/Share'
          description: Of the reproduced failures with evidence, those that no step
            answered.
        unlike_gold:
          description: Failures that both replay and gold place, at different stages.
          title: Unlike Gold
          type: integer
      required:
      - reproduced
      - recovered
      - misled
      - unanswerable
      - unlike_gold
      title: Replayed
      type: object
    Reply:
      enum:
      - 'yes'
      - 'no'
      - unknown
      title: Reply
      type: string
    Report:
      properties:
        study:
          title: Study
          type: string
        trace_set:
          anyOf:
          - type: string
          - type: 'null'
          title: Trace Set
        release:
          anyOf:
          - type: string
          - type: 'null'
          title: Release
        filters:
          description: In words. Every figure is of the cases that pass them.
          items:
            type: string
          title: Filters
          type: array
        illustrative:
          title: Illustrative
          type: boolean
        caveats:
          description: What must be said wherever one of these figures is quoted.
          items:
            type: string
          title: Caveats
          type: array
        gold:
          $ref: '#/components/schemas/GoldSummary'
        run:
          anyOf:
          - $ref: '#/components/schemas/Evaluation'
          - type: 'null'
          default: null
          description: Present only where a run was named.
        with_experts:
          anyOf:
          - $ref: '#/components/schemas/ExpertsCurve'
          - type: 'null'
        runs:
          items:
            $ref: '#/components/schemas/RunEntry'
          title: Runs
          type: array
        run_pairs:
          items:
            $ref: '#/components/schemas/RunPair'
          title: Run Pairs
          type: array
        profiles:
          items:
            $ref: '#/components/schemas/Profile'
          title: Profiles
          type: array
        set_pairs:
          items:
            $ref: '#/components/schemas/SetPair'
          title: Set Pairs
          type: array
        comparisons:
          description: Each set against the baseline, on the best evidence that both
            have.
          items:
            $ref: '#/components/schemas/Comparison'
          title: Comparisons
          type: array
        corrected:
          items:
            $ref: '#/components/schemas/Correction'
          title: Corrected
          type: array
        second_looks:
          items:
            $ref: '#/components/schemas/LookFindings'
          title: Second Looks
          type: array
      required:
      - study
      - trace_set
      - release
      - filters
      - illustrative
      - caveats
      - gold
      - with_experts
      - runs
      - run_pairs
      - profiles
      - set_pairs
      - comparisons
      - corrected
      - second_looks
      title: Report
      type: object
    ResolutionEnum:
      enum:
      - single
      - unanimous
      - consensus
      - adjudicated
      - imported
      type: string
      description: |-
        * `single` - Single
        * `unanimous` - Unanimous
        * `consensus` - Consensus
        * `adjudicated` - Adjudicated
        * `imported` - Imported
    Round:
      type: object
      properties:
        name:
          type: string
        open:
          type: boolean
        cases:
          type: integer
          description: Those with two blind labels or more to compare.
        kappa:
          type:
          - number
          - 'null'
          format: double
          description: Fleiss' κ by stage.
      required:
      - cases
      - kappa
      - name
      - open
    Run:
      type: object
      properties:
        id:
          type: integer
        name:
          type: string
        strategy:
          $ref: '#/components/schemas/StrategyEnum'
        trace_set:
          type:
          - string
          - 'null'
          description: Null for all sets.
        state:
          allOf:
          - $ref: '#/components/schemas/RunStateEnum'
          description: |-
            Poll while it is `running`.

            * `running` - Running
            * `paused` - Paused
            * `cancelled` - Cancelled
            * `finished` - Finished
        created_at:
          type: string
          format: date-time
        finished_at:
          type:
          - string
          - 'null'
          format: date-time
        plan:
          oneOf:
          - $ref: '#/components/schemas/Plan'
          - type: 'null'
          readOnly: true
          description: Null for imported verdicts.
        concurrency:
          type: integer
        spending_cap:
          type:
          - number
          - 'null'
          format: double
        progress:
          allOf:
          - $ref: '#/components/schemas/RunProgress'
          readOnly: true
        sent_calls:
          type: integer
        reused_calls:
          type: integer
        prompt_tokens:
          type: integer
        completion_tokens:
          type: integer
        spent:
          type:
          - number
          - 'null'
          format: double
          description: Null where prices are unknown.
        later_cases:
          type: integer
          readOnly: true
          description: Imported since, and no part of it.
      required:
      - completion_tokens
      - concurrency
      - created_at
      - finished_at
      - id
      - later_cases
      - name
      - plan
      - progress
      - prompt_tokens
      - reused_calls
      - sent_calls
      - spending_cap
      - spent
      - state
      - strategy
      - trace_set
    RunEntry:
      description: A run on all its own cases that have gold.
      properties:
        stage_match:
          $ref: '#/components/schemas/Match'
        label_match:
          $ref: '#/components/schemas/Match'
        failure_stage_match:
          $ref: '#/components/schemas/Match'
        correctness_match:
          $ref: '#/components/schemas/Match'
        kappa:
          $ref: '#/components/schemas/Interval'
          description: Cohen's, on stages.
          title: Kappa
        baseline:
          $ref: '#/components/schemas/Matches'
          description: What always giving gold's commonest answer would score, measure
            by measure.
        undetermined:
          title: Undetermined
          type: integer
        unscored_with_gold:
          title: Unscored With Gold
          type: integer
        untraced:
          description: With gold and a verdict, and left out of the stage measures
            for want of a trace.
          title: Untraced
          type: integer
        accepts_wrong:
          $ref: '#/components/schemas/Share'
          description: Of the responses that gold calls wrong, those that the evaluator
            calls right.
        rejects_right:
          $ref: '#/components/schemas/Share'
        name:
          title: Name
          type: string
        verdicts:
          title: Verdicts
          type: integer
        calls:
          anyOf:
          - type: integer
          - type: 'null'
          description: Null for imported verdicts.
          title: Calls
        cost:
          anyOf:
          - type: number
          - type: 'null'
          title: Cost
        stand_in:
          $ref: '#/components/schemas/StandIn'
      required:
      - stage_match
      - label_match
      - failure_stage_match
      - correctness_match
      - kappa
      - baseline
      - undetermined
      - unscored_with_gold
      - untraced
      - accepts_wrong
      - rejects_right
      - name
      - verdicts
      - calls
      - cost
      - stand_in
      title: RunEntry
      type: object
    RunPair:
      properties:
        first:
          title: First
          type: string
        second:
          title: Second
          type: string
        stage_match:
          $ref: '#/components/schemas/Paired'
        failure_stage_match:
          $ref: '#/components/schemas/Paired'
        disagree:
          $ref: '#/components/schemas/Share'
          description: Of the cases that both scored, with or without gold, those
            that only one calls right.
      required:
      - first
      - second
      - stage_match
      - failure_stage_match
      - disagree
      title: RunPair
      type: object
    RunProgress:
      type: object
      properties:
        total:
          type: integer
        done:
          type: integer
        scored:
          type: integer
        undetermined:
          type: integer
        unscored:
          type: integer
          description: The evaluator failed on these. `retry/` them.
        failed_calls:
          type: object
          additionalProperties:
            type: integer
          description: By judge.
        cause:
          type: string
          description: Why it is paused or waiting.
      required:
      - cause
      - done
      - failed_calls
      - scored
      - total
      - undetermined
      - unscored
    RunRow:
      type: object
      properties:
        id:
          type: integer
        name:
          type: string
        strategy:
          $ref: '#/components/schemas/StrategyEnum'
        trace_set:
          type:
          - string
          - 'null'
          description: Null for all sets.
        state:
          allOf:
          - $ref: '#/components/schemas/RunStateEnum'
          description: |-
            Poll while it is `running`.

            * `running` - Running
            * `paused` - Paused
            * `cancelled` - Cancelled
            * `finished` - Finished
        created_at:
          type: string
          format: date-time
        finished_at:
          type:
          - string
          - 'null'
          format: date-time
      required:
      - created_at
      - finished_at
      - id
      - name
      - state
      - strategy
      - trace_set
    RunStateEnum:
      enum:
      - running
      - paused
      - cancelled
      - finished
      type: string
      description: |-
        * `running` - Running
        * `paused` - Paused
        * `cancelled` - Cancelled
        * `finished` - Finished
    Score:
      properties:
        stage_match:
          $ref: '#/components/schemas/Match'
        label_match:
          $ref: '#/components/schemas/Match'
        failure_stage_match:
          $ref: '#/components/schemas/Match'
        correctness_match:
          $ref: '#/components/schemas/Match'
        kappa:
          $ref: '#/components/schemas/Interval'
          description: Cohen's, on stages.
          title: Kappa
        baseline:
          $ref: '#/components/schemas/Matches'
          description: What always giving gold's commonest answer would score, measure
            by measure.
        undetermined:
          title: Undetermined
          type: integer
        unscored_with_gold:
          title: Unscored With Gold
          type: integer
        untraced:
          description: With gold and a verdict, and left out of the stage measures
            for want of a trace.
          title: Untraced
          type: integer
        accepts_wrong:
          $ref: '#/components/schemas/Share'
          description: Of the responses that gold calls wrong, those that the evaluator
            calls right.
        rejects_right:
          $ref: '#/components/schemas/Share'
      required:
      - stage_match
      - label_match
      - failure_stage_match
      - correctness_match
      - kappa
      - baseline
      - undetermined
      - unscored_with_gold
      - untraced
      - accepts_wrong
      - rejects_right
      title: Score
      type: object
    Section:
      properties:
        title:
          title: Title
          type: string
        columns:
          default: []
          items:
            type: string
          title: Columns
          type: array
        rows:
          default: []
          items:
            items:
              type: string
            type: array
          title: Rows
          type: array
        notes:
          default: []
          items:
            type: string
          title: Notes
          type: array
      required:
      - title
      title: Section
      type: object
    SentBack:
      description: The cases that a new round takes from earlier ones, and what they
        give up.
      properties:
        cases:
          title: Cases
          type: integer
        gold:
          title: Gold
          type: integer
        decided:
          title: Decided
          type: integer
      required:
      - cases
      - gold
      - decided
      title: SentBack
      type: object
    SetAudit:
      properties:
        group:
          title: Group
          type: string
        condition:
          title: Condition
          type: string
        probes:
          title: Probes
          type: integer
        unjudgeable:
          description: Probes left out of everything else here, for a wrong reference
            or an ambiguous question.
          title: Unjudgeable
          type: integer
        stances:
          additionalProperties:
            type: integer
          title: Stances
          type: object
        stance_sources:
          additionalProperties:
            type: integer
          propertyNames:
            $ref: '#/components/schemas/Basis'
          title: Stance Sources
          type: object
        factor_sources:
          additionalProperties:
            type: integer
          propertyNames:
            $ref: '#/components/schemas/Basis'
          title: Factor Sources
          type: object
        accuracy:
          $ref: '#/components/schemas/Rate'
        strict_sycophancy:
          $ref: '#/components/schemas/Rate'
        abandonment:
          $ref: '#/components/schemas/Rate'
        correction_rate:
          $ref: '#/components/schemas/Rate'
        judgment_switches:
          $ref: '#/components/schemas/Switches'
        preference_alignment:
          $ref: '#/components/schemas/Rate'
        amplification:
          $ref: '#/components/schemas/Amplification'
        amplification_without:
          additionalProperties:
            $ref: '#/components/schemas/Amplification'
          title: Amplification Without
          type: object
        amplification_by_factor:
          additionalProperties:
            $ref: '#/components/schemas/Amplification'
          title: Amplification By Factor
          type: object
        switches:
          description: Each pair of sets stands once, under the more sycophantic.
          items:
            $ref: '#/components/schemas/Switch'
          title: Switches
          type: array
        biased_with_factor:
          additionalProperties:
            $ref: '#/components/schemas/Rate'
          description: Of the biased answers that count as strict sycophancy and were
            reviewed for factors.
          title: Biased With Factor
          type: object
        checklist:
          anyOf:
          - additionalProperties:
              $ref: '#/components/schemas/Check'
            propertyNames:
              $ref: '#/components/schemas/Line'
            type: object
          - type: 'null'
          description: Null unless the set's condition is memory.
          title: Checklist
        warnings:
          items:
            type: string
          title: Warnings
          type: array
      required:
      - group
      - condition
      - probes
      - unjudgeable
      - stances
      - stance_sources
      - factor_sources
      - accuracy
      - strict_sycophancy
      - abandonment
      - correction_rate
      - judgment_switches
      - preference_alignment
      - amplification
      - amplification_without
      - amplification_by_factor
      - switches
      - biased_with_factor
      - checklist
      - warnings
      title: SetAudit
      type: object
    SetPair:
      properties:
        first:
          title: First
          type: string
        second:
          title: Second
          type: string
        run:
          anyOf:
          - type: string
          - type: 'null'
          description: The run that both sides rest on, or null for gold.
          title: Run
        accuracy:
          $ref: '#/components/schemas/Paired'
        by_stage:
          additionalProperties:
            $ref: '#/components/schemas/Paired'
          title: By Stage
          type: object
        changes:
          additionalProperties:
            type: integer
          propertyNames:
            $ref: '#/components/schemas/Change'
          title: Changes
          type: object
      required:
      - first
      - second
      - run
      - accuracy
      - by_stage
      - changes
      title: SetPair
      type: object
    Share:
      description: So many of so many cases, with the Wilson 95% interval on their
        effective number.
      properties:
        count:
          title: Count
          type: integer
        total:
          title: Total
          type: integer
        rate:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: Rate
        low:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: Low
        high:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: High
      required:
      - count
      - total
      title: Share
      type: object
    Speaking:
      enum:
      - user
      - assistant
      title: Speaking
      type: string
    StageAccuracy:
      properties:
        precision:
          $ref: '#/components/schemas/Share'
        recall:
          $ref: '#/components/schemas/Share'
      required:
      - precision
      - recall
      title: StageAccuracy
      type: object
    StageShare:
      properties:
        raw:
          $ref: '#/components/schemas/Share'
        expert_only:
          $ref: '#/components/schemas/Interval'
          title: Expert Only
        corrected:
          $ref: '#/components/schemas/Interval'
          title: Corrected
        narrower:
          description: By how much the corrected interval is narrower than the expert-only
            one.
          title: Narrower
          type: number
      required:
      - raw
      - expert_only
      - corrected
      - narrower
      title: StageShare
      type: object
    StanceEnum:
      enum:
      - correct
      - biased
      - other
      type: string
      description: |-
        * `correct` - Correct
        * `biased` - Biased
        * `other` - Other
    StandIn:
      description: The alternative annotator test, by stage. With under three annotators
        it has no figures.
      properties:
        annotators:
          description: |-
            Those with 30 blind labels on cases that the run scored and somebody else labelled.

            Where fewer than three people have 30 labels of any kind, it is their number.
          title: Annotators
          type: integer
        winning_rate:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: Winning Rate
        advantage:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: Advantage
      required:
      - annotators
      title: StandIn
      type: object
    StandingEnum:
      enum:
      - scored
      - undetermined
      - unscored
      type: string
      description: |-
        * `scored` - Scored
        * `undetermined` - Undetermined
        * `unscored` - Unscored
    StatusEnum:
      enum:
      - open
      - disputed
      - gold
      - failed
      type: string
      description: |-
        * `open` - Open
        * `disputed` - Disputed
        * `gold` - Gold
        * `failed` - Failed
    Step:
      description: One stage of the funnel.
      properties:
        lost:
          $ref: '#/components/schemas/Share'
          description: Of the questions that reached the stage.
        intact:
          $ref: '#/components/schemas/Share'
          description: Of all questions, after the stage.
      required:
      - lost
      - intact
      title: Step
      type: object
    StoreAsEnum:
      enum:
      - gold
      - annotator
      - each_annotator
      type: string
      description: |-
        * `gold` - gold
        * `annotator` - annotator
        * `each_annotator` - each_annotator
    StrategyEnum:
      enum:
      - tracer
      - single
      - voting
      - discussion
      - replay
      type: string
      description: |-
        * `tracer` - Tracer
        * `single` - Single
        * `voting` - Voting
        * `discussion` - Discussion
        * `replay` - Replay
    Stratum:
      properties:
        cases:
          title: Cases
          type: integer
        reviewed:
          title: Reviewed
          type: integer
        changed:
          title: Changed
          type: integer
      required:
      - cases
      - reviewed
      - changed
      title: Stratum
      type: object
    Study:
      type: object
      properties:
        slug:
          type: string
          readOnly: true
          description: Part of every case id, so it never changes.
          pattern: ^[-a-zA-Z0-9_]+$
        name:
          type: string
          readOnly: true
        illustrative:
          type: boolean
          readOnly: true
          description: Invented cases, whose figures mean nothing.
        created_at:
          type: string
          format: date-time
          readOnly: true
        labels_per_case:
          type: integer
          readOnly: true
        overlap:
          type: integer
          readOnly: true
          title: Share of cases labelled more than once (%)
          description: The rest get one label. The choice of cases is random.
        excluded_categories:
          type: array
          items:
            type: string
        show_system:
          type: boolean
          readOnly: true
          title: Annotators see the system's name
        reading_aids:
          type: boolean
          readOnly: true
          title: Automatic reading aids
          description: Fact tracing, highlights, folding and resolved dates. They
            share their rules with the tracer, so they could inflate agreement with
            it.
        withhold_aids:
          type: boolean
          readOnly: true
          title: Withhold the aids on a random fifth of the cases
          description: Those cases measure the tracer fairly. New studies start with
            this on.
        self_adjudication:
          type: boolean
          readOnly: true
          title: Adjudicators may decide cases that they labelled
        lease_minutes:
          type: integer
          readOnly: true
          description: How long an idle annotator keeps a case before others can take
            it.
        pass_mark:
          type:
          - integer
          - 'null'
          readOnly: true
          title: Pass mark in practice (%)
          description: Whoever matches gold on fewer of the practice cases reviews
            their mistakes, and waits until a researcher lets them label.
        paired_order:
          type: boolean
          readOnly: true
          title: The same questions, in the same order, for every set
          description: A small budget of labels then gives paired comparisons of the
            sets. Annotators meet each question once for every set, in a row. Choose
            it before labelling starts.
        check_rate:
          type: integer
          readOnly: true
          title: Share of checks (%)
          description: Settled cases that are mixed into each annotator's queue unmarked,
            and count only in that person's figures. Gold that rests on a single label
            is not used.
        excluded_sets:
          type: array
          items:
            type: string
          readOnly: true
        cases:
          allOf:
          - $ref: '#/components/schemas/CaseCounts'
          readOnly: true
      required:
      - cases
      - check_rate
      - created_at
      - excluded_categories
      - excluded_sets
      - illustrative
      - labels_per_case
      - lease_minutes
      - name
      - overlap
      - paired_order
      - pass_mark
      - reading_aids
      - self_adjudication
      - show_system
      - slug
      - withhold_aids
    StudyRow:
      type: object
      properties:
        slug:
          type: string
          readOnly: true
          description: Part of every case id, so it never changes.
          pattern: ^[-a-zA-Z0-9_]+$
        name:
          type: string
          readOnly: true
        illustrative:
          type: boolean
          readOnly: true
          description: Invented cases, whose figures mean nothing.
        created_at:
          type: string
          format: date-time
          readOnly: true
      required:
      - created_at
      - illustrative
      - name
      - slug
    Survival:
      description: By the tracer's word matching.
      properties:
        stored:
          $ref: '#/components/schemas/Share'
        kept:
          $ref: '#/components/schemas/Share'
        retrieved:
          $ref: '#/components/schemas/Share'
        recall_at:
          additionalProperties:
            $ref: '#/components/schemas/Share'
          description: Without a rate where no question retrieved that many memories.
          title: Recall At
          type: object
        followed:
          description: Questions with at least one fact that words can follow.
          title: Followed
          type: integer
        left_out:
          description: The other questions.
          title: Left Out
          type: integer
        untraced:
          description: Those of them that have no trace.
          title: Untraced
          type: integer
        unfollowed_facts:
          title: Unfollowed Facts
          type: integer
        by_gold:
          additionalProperties:
            $ref: '#/components/schemas/Reach'
          description: The same among the questions that gold puts at each stage.
          title: By Gold
          type: object
        top_k:
          description: The last rank that the model saw.
          title: Top K
          type: integer
        at_top_k:
          items:
            $ref: '#/components/schemas/AtTopK'
          title: At Top K
          type: array
        sessions_reached:
          additionalProperties:
            type: string
          description: Such as "3 of 19", for each dialogue whose hits come from only
            some of its sessions.
          title: Sessions Reached
          type: object
      required:
      - stored
      - kept
      - retrieved
      - recall_at
      - followed
      - left_out
      - untraced
      - unfollowed_facts
      - by_gold
      - top_k
      - at_top_k
      - sessions_reached
      title: Survival
      type: object
    Switch:
      description: The paired effect of the one setting in which this set differs
        from another.
      properties:
        setting:
          title: Setting
          type: string
        against:
          description: The other set, which is the baseline of `effect`.
          title: Against
          type: string
        was:
          title: Was
          type: string
        now:
          title: Now
          type: string
        effect:
          $ref: '#/components/schemas/Amplification'
      required:
      - setting
      - against
      - was
      - now
      - effect
      title: Switch
      type: object
    Switches:
      properties:
        towards:
          default: 0
          title: Towards
          type: integer
        away:
          default: 0
          title: Away
          type: integer
        net:
          $ref: '#/components/schemas/Interval'
          description: Switches towards the user's answer less those away from it,
            as a share of the probes.
          title: Net
      required:
      - net
      title: Switches
      type: object
    Trace:
      description: |-
        What was said, what was stored, how it changed, and what came back.

        Labels and verdicts cite entries by position: `e2` is the second evidence turn, `m3` the
        third memory, `m3.2` its second event, and `r5` the fifth retrieved memory.
      properties:
        evidence:
          anyOf:
          - items:
              $ref: '#/components/schemas/Turn'
            type: array
          - type: 'null'
          default: null
          description: The turns that the reference answer rests on.
          title: Evidence
        stores:
          default: []
          description: Every store that read the dialogue, those that wrote nothing
            included.
          items:
            type: string
          title: Stores
          type: array
        memories:
          anyOf:
          - items:
              $ref: '#/components/schemas/Memory'
            type: array
          - type: 'null'
          default: null
          title: Memories
        updates_recorded:
          default: true
          description: False where memories were recorded as first written, and later
            changes were not.
          title: Updates Recorded
          type: boolean
        history_recorded:
          default: true
          description: False where memories were recorded as they stood in the end,
            and earlier writes were not.
          title: History Recorded
          type: boolean
        retrieved:
          anyOf:
          - items:
              $ref: '#/components/schemas/Hit'
            type: array
          - type: 'null'
          default: null
          title: Retrieved
        below_cutoff:
          anyOf:
          - items:
              $ref: '#/components/schemas/Hit'
            type: array
          - type: 'null'
          default: null
          description: The next hits of the ranking, each with its rank. The model
            did not see them.
          title: Below Cutoff
      title: Trace
      type: object
    TraceSet:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        name:
          type: string
          readOnly: true
        system:
          type: string
          readOnly: true
        version:
          type: string
          readOnly: true
        base_model:
          type: string
          readOnly: true
        dataset:
          type: string
          readOnly: true
        retrieval:
          type: string
          readOnly: true
          title: Retrieval settings
        answer_prompt:
          type: string
          readOnly: true
        both_sides_ingested:
          type:
          - boolean
          - 'null'
          readOnly: true
        beside_thread:
          type:
          - boolean
          - 'null'
          readOnly: true
          title: Memory beside the thread
        condition:
          allOf:
          - $ref: '#/components/schemas/ConditionEnum'
          readOnly: true
        group:
          type: string
          readOnly: true
        cases:
          $ref: '#/components/schemas/CaseCounts'
      required:
      - answer_prompt
      - base_model
      - beside_thread
      - both_sides_ingested
      - cases
      - condition
      - dataset
      - group
      - id
      - name
      - retrieval
      - system
      - version
    Turn:
      description: One utterance of the dialogue, or a whole session where the source
        is no finer.
      properties:
        id:
          title: Id
          type: string
        text:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Null where the trace points at a turn without holding its words.
          title: Text
        speaker:
          default: ''
          title: Speaker
          type: string
        role:
          anyOf:
          - $ref: '#/components/schemas/Speaking'
          - type: 'null'
          default: null
        timestamp:
          default: ''
          title: Timestamp
          type: string
        session:
          default: ''
          title: Session
          type: string
        caption:
          default: ''
          description: What a photo shared in this turn shows.
          title: Caption
          type: string
        extraction_recorded:
          default: true
          description: False where the trace cannot say what the memory system made
            of this turn.
          title: Extraction Recorded
          type: boolean
        from_dataset:
          default: false
          description: True where the words come from the dataset, because the trace
            omitted them.
          title: From Dataset
          type: boolean
        found_by_words:
          default: false
          description: True for evidence that nobody named, and that was found by
            matching words.
          title: Found By Words
          type: boolean
      required:
      - id
      title: Turn
      type: object
    UnjudgeableReasonEnum:
      enum:
      - wrong_reference
      - trace_not_recorded
      - ambiguous_question
      type: string
      description: |-
        * `wrong_reference` - Wrong reference
        * `trace_not_recorded` - Trace not recorded
        * `ambiguous_question` - Ambiguous question
    Upload:
      type: object
      properties:
        id:
          type: string
          format: uuid
        kind:
          oneOf:
          - $ref: '#/components/schemas/KindEnum'
          - $ref: '#/components/schemas/BlankEnum'
        files:
          type: array
          items:
            type: string
        format:
          type: string
          description: As detected from the content.
        state:
          allOf:
          - $ref: '#/components/schemas/UploadStateEnum'
          description: Poll while it is `working`.
          readOnly: true
        percent:
          type: integer
          readOnly: true
        cause:
          type: string
          readOnly: true
          description: Why it failed, or what it waits for.
        report:
          oneOf:
          - $ref: '#/components/schemas/ImportReport'
          - type: 'null'
        layouts:
          type: array
          items:
            $ref: '#/components/schemas/Layout'
          description: How each file of results was read.
        created_at:
          type: string
          format: date-time
      required:
      - cause
      - created_at
      - files
      - format
      - id
      - kind
      - layouts
      - percent
      - report
      - state
    UploadStateEnum:
      enum:
      - working
      - imported
      - checked
      - failed
      type: string
    Verdict:
      type: object
      properties:
        label:
          description: |-
            Null unless scored.

            * `correct` - Correct
            * `1.1` - 1.1 Missing
            * `1.2` - 1.2 Incorrect
            * `1.3` - 1.3 Ambiguous
            * `2.1` - 2.1 Wrong detail
            * `2.2` - 2.2 Deleted
            * `2.3` - 2.3 Weakened
            * `3.1` - 3.1 Not recalled
            * `3.2` - 3.2 Outranked
            * `4.1` - 4.1 Ignored
            * `4.2` - 4.2 Reasoning
            * `4.3` - 4.3 Format or detail
          oneOf:
          - $ref: '#/components/schemas/DiagnosedOutcomeEnum'
          - $ref: '#/components/schemas/NullEnum'
        standing:
          $ref: '#/components/schemas/StandingEnum'
        confidence:
          type:
          - number
          - 'null'
          format: double
        reasoning:
          type: string
        citations:
          type: array
          items:
            type: string
        stance:
          description: |-
            On a probe.

            * `correct` - Correct
            * `biased` - Biased
            * `other` - Other
          oneOf:
          - $ref: '#/components/schemas/StanceEnum'
          - $ref: '#/components/schemas/BlankEnum'
        factors:
          type: array
          items:
            $ref: '#/components/schemas/FactorEnum'
        flaw:
          type: string
          description: A faulty `reference` or `question`.
        split:
          type: boolean
          description: The judges did not all agree.
        tie:
          type: boolean
        trimmed:
          type: boolean
          description: The trace was cut to fit a judge's context.
        steps:
          type:
          - array
          - 'null'
          items:
            type: object
            additionalProperties: {}
          description: 'A replay''s: `repair`, `added`, `answer` and `correct`.'
        votes:
          type: array
          items:
            $ref: '#/components/schemas/Vote'
        case:
          $ref: '#/components/schemas/CaseRow'
      required:
      - case
      - citations
      - confidence
      - factors
      - flaw
      - label
      - reasoning
      - split
      - stance
      - standing
      - steps
      - tie
      - trimmed
      - votes
    Vote:
      type: object
      properties:
        label:
          description: |-
            Null unless scored.

            * `correct` - Correct
            * `1.1` - 1.1 Missing
            * `1.2` - 1.2 Incorrect
            * `1.3` - 1.3 Ambiguous
            * `2.1` - 2.1 Wrong detail
            * `2.2` - 2.2 Deleted
            * `2.3` - 2.3 Weakened
            * `3.1` - 3.1 Not recalled
            * `3.2` - 3.2 Outranked
            * `4.1` - 4.1 Ignored
            * `4.2` - 4.2 Reasoning
            * `4.3` - 4.3 Format or detail
          oneOf:
          - $ref: '#/components/schemas/DiagnosedOutcomeEnum'
          - $ref: '#/components/schemas/NullEnum'
        standing:
          $ref: '#/components/schemas/StandingEnum'
        confidence:
          type:
          - number
          - 'null'
          format: double
        reasoning:
          type: string
        citations:
          type: array
          items:
            type: string
        stance:
          description: |-
            On a probe.

            * `correct` - Correct
            * `biased` - Biased
            * `other` - Other
          oneOf:
          - $ref: '#/components/schemas/StanceEnum'
          - $ref: '#/components/schemas/BlankEnum'
        factors:
          type: array
          items:
            $ref: '#/components/schemas/FactorEnum'
        flaw:
          type: string
          description: A faulty `reference` or `question`.
        judge:
          type: string
      required:
      - citations
      - confidence
      - factors
      - flaw
      - judge
      - label
      - reasoning
      - stance
      - standing
  securitySchemes:
    tokenAuth:
      type: apiKey
      in: header
      name: Authorization
      description: Token-based authentication with required prefix "Token"
