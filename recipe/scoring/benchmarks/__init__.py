"""The public benchmarks, as the TSV files of VLMEvalKit and EASI hold them."""
