# The conventions of the Ersilia Model Hub. Another hub's file needs only what differs from
# this one: see docs/models.md.

sources:
  owner: ersilia-os
  bucket: https://ersilia-models-zipped.s3.eu-central-1.amazonaws.com
  image: ersiliaos/{id}
  port: 80
  # Apptainer maps no ports, so the server is started on a free one.
  serve: ersilia_model_serve --bundle_path /root/bundles/{id} --port {port}
  conda_channel: conda-forge
  online: {Source: Online}

files:
  script: model/framework/run.sh
  example_input: model/framework/examples/run_input.csv
  example_output: model/framework/examples/run_output.csv
  columns: model/framework/columns/run_columns.csv
  others: [README.md, LICENSE]
  weights: model/checkpoints
  weights_elsewhere: access.json

# The first whose metadata file exists is the model's.
layouts:
  BentoML:
    metadata: metadata.json
    install: Dockerfile
    others: [src/service.py, pack.py]
    install_lines: [WORKDIR /repo, COPY . /repo]
  FastAPI:
    metadata: metadata.yml
    install: install.yml

columns:
  types: [float, integer, string, other]
  directions: [high, low, ""]
  shortest_description: 10

agreement:
  rmse: 0.1
  relative_rmse: 0.1
  spearman: 0.5
  similarity: 95
  exempt: {Output Consistency: Variable, Source: Online}

# By their key in the report.
metadata:
  model_id:
    field: Identifier
    kind: id
    pattern: eos[0-9][a-z0-9]{3}
    expected: eos, a digit, and three small letters or digits
  model_slug:
    field: Slug
    optional: true
    most: 60
    pattern: "[a-z0-9]+(-[a-z0-9]+){0,3}"
    expected: one to four words in small letters or digits, joined by hyphens
  model_status: {field: Status, vocabulary: status}
  model_title: {field: Title, optional: true, least: 10, most: 300}
  model_description: {field: Description, least: 200, most: 600}
  model_task: {field: Task, vocabulary: task}
  model_input: {field: Input, kind: list, vocabulary: input}
  model_output: {field: Output, kind: list, vocabulary: output}
  model_interpretation: {field: Interpretation, least: 10, most: 300}
  model_tag: {field: Tag, kind: list, vocabulary: tag}
  model_license: {field: License, vocabulary: license}
  model_publication: {field: Publication, kind: url}
  model_source_code: {field: Source Code, kind: url}
  model_contributor: {field: Contributor, optional: true}
  model_dockerhub_url:
    {field: DockerHub, kind: url, optional: true, prefix: "https://hub.docker.com/r/ersiliaos/"}
  model_s3_url:
    field: S3
    kind: url
    optional: true
    prefix: https://ersilia-models-zipped.s3.eu-central-1.amazonaws.com/
  model_docker_architecture:
    {field: Docker Architecture, kind: list, optional: true, vocabulary: docker_architecture}
  model_biomodel_area: {field: Biomedical Area, kind: list, vocabulary: biomedical_area}
  model_target_organism: {field: Target Organism, kind: list, vocabulary: target_organism}
  model_source: {field: Source, vocabulary: source}
  model_source_type: {field: Source Type, vocabulary: source_type}
  model_sub_tasks: {field: Subtask, vocabulary: subtask}
  model_input_dimensions: {field: Input Dimension, kind: integer, least: 1}
  model_output_dimension: {field: Output Dimension, kind: integer, least: 1}
  model_output_consistency: {field: Output Consistency, vocabulary: output_consistency}
  model_contribution_date: {field: Incorporation Date, kind: date, optional: true}
  model_image_size: {field: Image Size, kind: amount, optional: true}
  model_environment_size: {field: Environment Size, kind: amount, optional: true}
  model_directory_size: {field: Model Size, kind: amount, optional: true}
  last_packaging_date: {field: Last Packaging Date, kind: any, optional: true}
  model_computational_performance_for_1_input:
    {field: Computational Performance 1, kind: amount, optional: true}
  model_computational_performance_for_10_input:
    {field: Computational Performance 2, kind: amount, optional: true}
  model_computational_performance_for_100_input:
    {field: Computational Performance 3, kind: amount, optional: true}
  model_computational_performance_for_1000_input:
    {field: Computational Performance 4, kind: amount, optional: true}
  model_computational_performance_for_10000_input:
    {field: Computational Performance 5, kind: amount, optional: true}
  model_release_version:
    field: Release
    optional: true
    pattern: v?(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(-[\w.-]+)?(\+[\w.-]+)?
    expected: a version such as v1.0.0

# Rules that only warn, and that are shown only when they do.
advice:
  model_publication:
    field: Publication
    kind: url
    prefix: https://doi.org/
    when: {Publication Type: Peer reviewed}
  model_publication_type: {field: Publication Type, optional: true, vocabulary: publication_type}
  model_publication_year: {field: Publication Year, kind: year, optional: true, least: 1900}
  model_deployment: {field: Deployment, kind: list, optional: true, vocabulary: deployment}

vocabularies:
  biomedical_area: [
    ADMET, AIDS, Alzheimer, Antimicrobial resistance, Cancer, Candidiasis, Chagas, Chlamydia,
    Cholera, COVID-19, Cryptococcosis, Cryptosporidiosis, Dengue, Diarrheal diseases, Ebola,
    Fungal infections, Gonorrhea, Gut microbiome, Hepatitis B, Hepatitis C, Leishmaniasis,
    Leprosy, Lymphatic filariasis, Malaria, MERS, Mycetoma, Neglected tropical diseases,
    Onchocerciasis, Peptic ulcer disease, Pneumonia, SARS, Schistosomiasis, Sleeping sickness,
    Syphilis, Toxoplasmosis, Tuberculosis, Zika, Any]
  deployment: [Local, Online]
  docker_architecture: [AMD64, ARM64]
  input: [Compound, Protein, Text]
  license: [
    MIT, GPL-3.0-only, GPL-3.0-or-later, LGPL-3.0-only, LGPL-3.0-or-later, AGPL-3.0-only,
    AGPL-3.0-or-later, Apache-2.0, BSD-2-Clause, BSD-3-Clause, MPL-2.0, CC-BY-3.0, CC-BY-4.0,
    CC-BY-NC-ND-4.0, CC-BY-NC-SA-4.0, CC0-1.0, NCSA, Non-commercial, None]
  output: [Compound, Score, Value, Text]
  output_consistency: [Fixed, Variable]
  publication_type: [Peer reviewed, Preprint, Other]
  source: [Local, Online]
  source_type: [External, Replicated, Internal]
  status: [Test, In maintenance, In progress, Ready, Archived]
  subtask: [
    Featurization, Projection, Property calculation or prediction, Activity prediction,
    Similarity search, Generation]
  tag: [
    ADME, Antifungal activity, Antimicrobial activity, Antiparasitic activity, Antiviral activity,
    BACE, Bioactivity profile, Biomedical text, Cancer, Cardiotoxicity, ChEMBL,
    Chemical graph model, Chemical language model, Chemical notation, Chemical synthesis,
    Compound generation, CYP450, Cytotoxicity, Descriptor, DrugBank, Drug-likeness, Embedding,
    ESKAPE, Fingerprint, Fraction bound, Frequent hitter, Fungi, GPCR, Gram-negative bacteria,
    Gram-positive bacteria, Half-life, HDAC1, Helminth, hERG, IC50, Lipophilicity, LogD, LogP,
    LogS, Metabolism, MIC90, Microsomal stability, Molecular weight, MoleculeNet, Natural product,
    Neglected tropical disease, Papp, Permeability, pKa, Price, Protozoa, Quantum properties,
    Side effects, Similarity, Solubility, Synthetic accessibility, Target identification,
    TDCommons, Therapeutic indication, Tox21, ToxCast, Toxicity, ZINC]
  target_organism: [
    Acinetobacter baumannii, Akkermansia muciniphila, Bacteroides caccae, Bacteroides fragilis,
    Bacteroides ovatus, Bacteroides thetaiotaomicron, Bacteroides uniformis, Bacteroides vulgatus,
    Bacteroides xylanisolvens, Bifidobacterium adolescentis, Bifidobacterium longum,
    Bilophila wadsworthia, Blautia obeum, Brugia malayi, Burkholderia cenocepacia,
    Caenorhabditis elegans, Campylobacter spp, Candida albicans, Candida glabrata,
    Chlamydia trachomatis, Clostridium bolteae, Clostridium difficile, Clostridium perfringens,
    Clostridium ramosum, Clostridium saccharolyticum, Collinsella aerofaciens, Coprococcus comes,
    Cryptococcus neoformans, Cryptococcus deuterogattii, Dengue virus, Dorea formicigenerans,
    Ebola virus, Eggerthella lenta, Enterobacter spp, Enterococcus faecalis, Enterococcus faecium,
    Escherichia coli, Eubacterium eligens, Eubacterium rectale, Fusobacterium nucleatum,
    Haemophilus influenzae, Helicobacter pylori, Hepatitis B virus, Hepatitis C virus, HIV,
    Homo sapiens, Klebsiella pneumoniae, Lactobacillus paracasei, Leishmania donovani,
    Leishmania major, Madurella mycetomatis, MERS-CoV, Mus musculus, Mycobacterium leprae,
    Mycobacterium tuberculosis, Neisseria gonorrhoeae, Odoribacter splanchnicus,
    Onchocerca volvulus, Parabacteroides distasonis, Parabacteroides merdae,
    Plasmodium falciparum, Plasmodium vivax, Prevotella copri, Pseudomonas aeruginosa,
    Rattus norvegicus, Roseburia hominis, Roseburia intestinalis, Ruminococcus bromii,
    Ruminococcus gnavus, Ruminococcus torques, Salmonella spp, SARS-CoV-1, SARS-CoV-2,
    Schistosoma mansoni, Shigella spp, Staphylococcus aureus, Streptococcus parasanguinis,
    Streptococcus pneumoniae, Streptococcus salivarius, Toxoplasma gondii, Treponema pallidum,
    Trypanosoma brucei, Trypanosoma cruzi, Veillonella parvula, Vibrio cholerae,
    Wuchereria bancrofti, Zika virus, Any]
  task: [Representation, Annotation, Sampling]

# For each kind of Input: every way to join one part of each list, which makes 10,000 inputs.
inputs:
  Compound:
    invalid: C1CC(not-a-molecule
    parts:
      - [
        "c1ccccc1", "Cc1ccc(cc1)", "COc1ccc(cc1)", "Fc1ccc(cc1)", "Clc1ccc(cc1)", "Brc1cccc(c1)",
        "N#Cc1ccc(cc1)", "Oc1cccc(c1)", "FC(F)(F)c1cccc(c1)", "CS(=O)(=O)c1ccc(cc1)",
        "CN(C)c1ccc(cc1)", "c1ccncc1", "c1ncncc1", "Cc1ccc(o1)", "Cc1ccc(s1)", "Cc1nc(cs1)",
        "Cc1cc(on1)", "Cn1cc(cn1)", "c1ccc2ccccc2c1", "c1ccc2ncccc2c1", "c1cc2[nH]ccc2cc1",
        "c1cc2OCOc2cc1", "C1CCCCC1", "C1COCCC1", "CC(C)C"]
      - [
        "C(=O)NC", "C(=O)NCC", "NC(=O)C", "NC(=O)CC", "NC(=O)NC", "S(=O)(=O)NC", "NS(=O)(=O)CC",
        "OCC", "OCC(O)C", "OCC(=O)NCC", "CNCC", "CN(C)CCC", "SCC", "C=CC(=O)NCC",
        "C(=O)N1CCN(CC1)CC", "N1CCC(CC1)C", "c1nc(no1)C", "c1cn(nn1)CC", "C(=O)OCCC",
        "Nc1nccc(n1)C"]
      - [
        "N1CCOCC1", "N1CCCC1", "N1CCN(C)CC1", "N1CCCC1=O", "n1ccnc1", "C(=O)O", "C(N)=O", "C1CC1",
        "C1CCCO1", "C(F)F", "c1ccccc1F", "c1ccc(Cl)c(Cl)c1", "c1ccc(OC)c(OC)c1",
        "c1ccc(cc1)S(N)(=O)=O", "c1ccccn1", "c1cnccn1", "c1cccs1", "c1ccco1", "c1nc2ccccc2[nH]1",
        "c1nc2ccccc2s1"]
  Protein:
    invalid: 12345-not-a-protein
    parts:
      - [
        "MKTAYIAKQR", "MSDEGLVHNW", "MAPLQFTCYE", "MGRWIVNDSK", "MEHTLPAYGF", "MNQKCSVLDA",
        "MLFGEPRTIH", "MVDYSAKWQN", "MTIRNGHELP", "MCSWLDQFVK"]
      - [
        "GLAEKDFSTV", "PNWRYQHICM", "SSGTLEVKAD", "HFYPDRLNGA", "EQIVTKMASW", "DLCNPGRFYT",
        "AVKEHSILQG", "RTDGWNAPLF", "YISQMVECKH", "NGPFLTDARE"]
      - [
        "VLSPADKTNV", "QEGRIYHFWM", "TCDLKNSGAP", "FAHEVRQTIL", "WGNSYPDMKL", "IKRATEVGHC",
        "LPQDSFNWYA", "GMVTHKELRS", "SYAICGPDQN", "KWELNFRVTG"]
      - [
        "AELGKHRSDI", "PTVYNQFGLK", "DSRMAWEICT", "HNGLVPKYQA", "EFTSDIGRMV", "QKYCALNHPS",
        "RVIDGTWEFN", "LGHPSMQAKY", "TNAEKVCLDG", "YRFQIPSTHW"]
  Text:
    parts:
      - [
        "Aspirin ", "Metformin ", "Artemisinin ", "Isoniazid ", "Penicillin ",
        "The new compound ", "A low dose ", "The vaccine ", "Early treatment ",
        "The plant extract "]
      - [
        "reduced ", "raised ", "did not change ", "delayed ", "doubled ", "halved ",
        "slightly lowered ", "was linked to ", "prevented ", "predicted "]
      - [
        "fever ", "liver damage ", "relapse ", "weight loss ", "inflammation ",
        "drug resistance ", "anaemia ", "fatigue ", "bleeding ", "infection "]
      - [
        "in mice.", "in children.", "in older adults.", "in a small trial.", "after one week.",
        "after surgery.", "in rural clinics.", "during pregnancy.", "in two cohorts.",
        "within a year."]
