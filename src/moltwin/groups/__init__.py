"""What sets groups of patients apart: survival, clinical facts, markers, mutations and pathways."""
