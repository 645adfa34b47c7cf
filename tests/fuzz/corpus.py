"""A tiny valid input for each parser."""

import gzip
import io
import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

import moltwin as mt
from moltwin.cohort.dates import as_days, is_dated
from moltwin.downloads.archives import archive_files, unpack
from moltwin.downloads.checks import Malformed
from moltwin.enrichment.gene_lists import read_gene_list
from moltwin.enrichment.rankings import one_score_each, read_ranking
from moltwin.groups.labels import find_groups
from moltwin.pathology.corrections import read_corrections
from moltwin.pathology.pgmrc.annotations import read_annotations
from moltwin.prognosis.seen import Seen
from moltwin.signatures.origin import as_token
from moltwin.signatures.sets import read_signatures
from moltwin.slides.annotations import read_regions
from moltwin.slides.images import Box
from moltwin.slides.manifest import read_manifest
from moltwin.staging.cases import read_cases
from moltwin.staging.columns import Columns
from tests.fuzz.mutations import tarred, zipped


@dataclass
class Target:
    """`parse` is given a folder of the `files`. Quick targets get a larger `share` of cases."""

    files: dict[str, bytes]
    parse: Callable[[Path], object] = mt.read
    share: float = 1.0

    def __post_init__(self):
        self.files = {k: v.encode() if isinstance(v, str) else v for k, v in self.files.items()}


def tsv(*rows):
    """Rows are written with two spaces between cells."""
    return "".join(row.replace("  ", "\t") + "\n" for row in rows)


def saved(name, write):
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder) / name)
        return {name: (Path(folder) / name).read_bytes()}


CLINICAL = """\
Patient ID,Surgery date,Last contact,Vital status,Age,Sex,Stage,Grade,Size (cm)
P1,2020-01-31,25/03/2021,Dead,61,F,IIB,G2,2.5
P2,3 Feb 2020,14/07/2022,Alive,>89,M,Stage III,poor,3.1
P3,2020-03-15,01/12/2020,1:DECEASED,55,male,IA,G1-2,NA
P4,43900,30/06/2023,alive,70,f,IV,GX,4
"""
SURVIVAL = "patient_id;os_months;os_event;sex\nP1;3,5;1;F\nP2;20;0;M\nP3;11,25;1;M\n"
RNA = "Counts\ngene,name,P1,P2,P3\nKRAS,a,1,20,3\nTP53,b,0,5.5,NA\n1-Mar,c,7,8,9\nKRAS,d,1,1,1\n"
STUDY = """\
version = 1
ignore = ["old*"]
[question]
time = "os_months"
event = "os_event"
where = "os_months > 1"
[roles]
sex = "outcome"
[samples]
pattern = '(?P<patient>P\\d+)-(?P<tissue>[TN])'
tissues = { T = "primary", N = "normal" }
[genes]
hgnc = "hgnc.txt"
[[source]]
path = "a.csv"
analyte = "rna"
header_row = 1
separator = ","
encoding = "utf-8"
id_column = "gene"
patients_in = "columns"
[analyte.rna]
kind = "rna"
merge = "mean"
[run]
out = "results"
seed = 1
[steps.search]
models = ["fusion"]
"""
HGNC = tsv(
    "hgnc_id  symbol  status  alias_symbol  prev_symbol  entrez_id  ensembl_gene_id  uniprot_ids",
    "HGNC:1  KRAS  Approved  K-Ras|RASK2  KRAS2  3845  ENSG00000133703  P01116",
    "HGNC:2  TP53  Approved  p53  P53  7157  ENSG00000141510  P04637",
)
MAF = tsv(
    "#version 2.4",
    "Hugo_Symbol  Start_Position  Variant_Classification  Variant_Type  Reference_Allele"
    "  Tumor_Seq_Allele2  Tumor_Sample_Barcode  FILTER",
    "KRAS  25245350  Missense_Mutation  SNP  C  T  S1  PASS",
    "TP53  7675088  Frame_Shift_Del  DEL  CA  -  S2  PASS",
    "TP53  7675000  Silent  SNP  G  A  S2  PASS",
)
VCF = tsv(
    "##fileformat=VCFv4.2",
    '##INFO=<ID=CSQ,Number=.,Description="Format: Allele|ALLELE_NUM|Consequence|SYMBOL">',
    "##tumor_sample=S1",
    "#CHROM  POS  ID  REF  ALT  QUAL  FILTER  INFO  FORMAT  S1  NORMAL",
    "12  100  .  C  T,A  .  PASS  CSQ=T|1|missense_variant|KRAS  GT:AD  0/1:3  0/0:9",
    "17  200  .  CAA  CA  .  PASS  SS=2;CSQ=A|1|frameshift_variant|TP53  GT  0/1  0/0",
)
GEO = tsv(
    '!Series_type  "Expression profiling by array"',
    '!Sample_title  "one"  "two"',
    '!Sample_geo_accession  "GSM1"  "GSM2"',
    '!Sample_platform_id  "GPL1"  "GPL1"',
    '!Sample_characteristics_ch1  "tissue: tumour"  "tissue: tumour"',
    '!Sample_characteristics_ch1  "age (y): 61; sex: F"  "status (0: alive): 1"',
    "!series_matrix_table_begin",
    '"ID_REF"  "GSM1"  "GSM2"',
    '"1_at"  5.1  6.2',
    '"2_at"  7.5  null',
    "!series_matrix_table_end",
)
GDC = tsv(
    "case_id  case_submitter_id  project_id  vital_status  days_to_death  days_to_last_follow_up"
    "  age_at_diagnosis  ajcc_pathologic_stage  treatment_type  treatment_or_therapy",
    "a  P1  X  Dead  300  '--  22000  Stage IIB  Radiation Therapy  yes",
    "b  P2  X  Alive  '--  700  25000  Stage IA  Chemotherapy  no",
)
STAR = tsv(
    "gene_id  gene_name  unstranded  stranded_first  stranded_second",
    "N_unmapped    5  5  5",
    "ENSG1.1  KRAS  10  4  6",
    "ENSG2.3  TP53  20  9  11",
)
SALMON = tsv("Name  Length  EffectiveLength  NumReads", "ENST1.1  9  8  5.5", "ENST2.1  9  8  7")
FORMATS = {
    "matrix": {"clinical.csv": SURVIVAL, "rna.csv.gz": gzip.compress(RNA.encode(), mtime=0)},
    "samples": {
        "clinical.csv": SURVIVAL,
        "samples.csv": "sample_id,patient_id,tissue,date\nA,P1,tumour,2020-01-31\n"
        "B,P1,normal,2020-02-01\nC,P2,primary,2021-05-06\n",
        "protein.tsv": tsv("sample_id  ALB  EGFR", "A  1.5  2", "B  3  4", "C  5  6"),
    },
    "maf": {"calls.maf": MAF},
    "vcf": {"S1.vcf": VCF},
    "seg": {
        "a.seg": tsv(
            "ID  chrom  loc.start  loc.end  seg.mean",
            "S1  1  1  9000000  0.5",
            "S2  chrX  5  80  -1",
        ),
    },
    "gene places": {
        "study.toml": '[[source]]\npath = "a.seg"\ngenes = "genes.gtf"\n',
        "a.seg": tsv("ID  chrom  start  end  log2", "S1  1  1  900  0.5"),
        "genes.gtf": tsv('1  x  gene  10  90  .  +  .  gene_id "G1"; gene_name "KRAS";'),
    },
    "fusions": {
        "S1.fusions.tsv": tsv(
            "#gene1  gene2  split_reads1  split_reads2  discordant_mates  confidence",
            "EML4  A(120),ALK(34)  3  4  5  high",
        ),
        "S2.tsv": tsv("#FusionName  JunctionReadCount  SpanningFragCount", "EML4--ALK  3  1"),
    },
    "gct": {
        "a.gct": tsv("#1.2", "2  2", "Name  Description  S1  S2", "A  na  1  2", "B  x  3  4"),
        "a.cls": "2 2 1\n# ALL AML\n0 1\n",
    },
    "gct 1.3": {
        "a.gct": tsv(
            "#1.3", "2  2  1  1", "id  pr  S1  S2", "age  na  61  -666", "A  x  1  2", "B  y  3  4"
        ),
        "a.cls": "#numeric\n#size\n1.5 2\n",
    },
    "bare matrix": {
        "x_data.txt": "1 2 3\n4 5 6.5\n",
        "x_genes.txt": "A\nB\n",
        "x_samples.txt": tsv("S1  a", "S2  b", "S3  a"),
    },
    "geo": {
        "GSE1_series_matrix.txt": GEO,
        "GPL1.annot": tsv(
            "^PLATFORM = GPL1", "!platform_table_begin", "ID  Gene Symbol", "1_at  A", "2_at  B"
        ),
    },
    "sdrf": {
        "a.sdrf.txt": tsv(
            "Source Name  Characteristics[os delay]  Unit[time]  Factor Value[grade]  Assay Name",
            "P1  12  month  tumour grading G1  A1",
            "P2  300  day  tumour grading G2  A2",
        )
    },
    "gdc clinical": {"clinical.tar.gz": gzip.compress(tarred({"clinical.tsv": GDC.encode()}))},
    "gdc counts": {
        "a.star_gene_counts.tsv": STAR,
        "b.star_gene_counts.tsv": STAR,
        "gdc_sample_sheet.tsv": tsv(
            "File ID  File Name  Case ID  Sample ID  Sample Type",
            "1  a.star_gene_counts.tsv  P1  P1-01  Primary Tumor",
            "2  b.star_gene_counts.tsv  P2  P2-01  Primary Tumor",
        ),
    },
    "salmon": {"S1/quant.sf": SALMON, "S2/quant.sf": SALMON, "tx2gene.csv": "ENST1,A\nENST2,B\n"},
    "maxquant": {
        "proteinGroups.txt": tsv(
            "Protein IDs  Gene names  Fasta headers  LFQ intensity S1  LFQ intensity S2  Reverse",
            "P1;P2  ALB  sp|P1| GN=ALB x  10  0  ",
            "sp|P3|X    y  5  6  ",
            "REV_P4  B  z  1  2  +",
        )
    },
    "diann": {
        "report.tsv": tsv(
            "Run  Protein.Group  Genes  PG.MaxLFQ  Q.Value",
            "S1  P1  A  5  0",
            "S2  P2  B  6  0.001",
        ),
        "b.pg_matrix.tsv": tsv("Protein.Group  Genes  D:\\S1.raw  S2.d", "P1  A  1  2"),
    },
    "openswath": {
        "peaks.tsv": tsv(
            "transition_group_id  ProteinName  filename  decoy  Intensity  m_score",
            "1  1/sp|P1|A  S1.mzML  0  10  0.001",
            "2  2/P1/P2  S2.mzML  0  20  0.001",
        ),
        "protein_level.txt": tsv("Protein  S1  S2  nFragment  nPeptide", "P1  1  0  3  1"),
    },
    "lipids": {
        "lipid.csv": "id,PC(16:0/18:1),PC 34:2,TAG52:2-FA16:0,Cer(d18:1/24:0)\nP1,1,2,3,4\n"
        "P2,5,6,7,8\n"
    },
    "cbioportal": {
        "meta_cna.txt": "genetic_alteration_type: COPY_NUMBER_ALTERATION\ndatatype: DISCRETE\n"
        "stable_id: cna\ndata_filename: data_cna.txt\n",
        "data_clinical_patient.txt": tsv("#Id  Months", "PATIENT_ID  OS_MONTHS", "P1  3", "P2  4"),
        "data_clinical_sample.txt": tsv(
            "PATIENT_ID  SAMPLE_ID  SAMPLE_TYPE", "P1  S1  Primary", "P2  S2  Primary"
        ),
        "data_cna.txt": tsv("Hugo_Symbol  Entrez_Gene_Id  S1  S2", "KRAS  3845  2  0"),
        "data_sv.txt": tsv("Sample_Id  Site1_Hugo_Symbol  Site2_Hugo_Symbol", "S1  EML4  ALK"),
        "data_gene_matrix.txt": tsv("SAMPLE_ID  cna", "S1  A", "S2  NA"),
        "data_gene_panel_a.txt": "stable_id: A\ngene_list: KRAS\tTP53\n",
        "case_lists/sv.txt": "case_list_category: all_cases_with_sv_data\ncase_list_ids: S1\tS2\n",
    },
}

_OFFICE = "http://schemas.openxmlformats.org"
_LINKS = f"{_OFFICE}/officeDocument/2006/relationships"
XLSX = {
    "_rels/.rels": f'<Relationships><Relationship Id="r" Type="{_LINKS}/officeDocument" '
    'Target="xl/workbook.xml"/></Relationships>',
    "xl/workbook.xml": f'<workbook xmlns:r="{_LINKS}"><sheets>\n'
    '<sheet name="Data" sheetId="1" r:id="r1"/>\n</sheets></workbook>',
    "xl/_rels/workbook.xml.rels": f'<Relationships>\n<Relationship Id="r1" Type="{_LINKS}/'
    'worksheet" Target="worksheets/sheet1.xml"/>\n</Relationships>',
    "xl/styles.xml": '<styleSheet><numFmts>\n<numFmt numFmtId="164" formatCode="000"/>\n</numFmts>'
    '<cellXfs>\n<xf numFmtId="0"/>\n<xf numFmtId="164"/>\n<xf numFmtId="14"/>\n</cellXfs>'
    "</styleSheet>",
    "xl/sharedStrings.xml": '<sst uniqueCount="3">\n<si><t>patient_id</t></si>\n'
    "<si><t>age</t></si>\n<si><t>surgery</t></si>\n</sst>",
    "xl/worksheets/sheet1.xml": """<worksheet><dimension ref="A1:C3"/><sheetData>
<row r="1"><c r="A1" t="s"><v>0</v></c><c r="B1" t="s"><v>1</v></c><c r="C1" t="s"><v>2</v></c>
</row>\n<row r="2"><c r="A2" s="1"><v>7</v></c>\n<c r="B2"><f>60+1</f><v>61</v></c>
<c r="C2" s="2"><v>43900</v></c></row>\n<row r="3"><c r="A3" s="1"><v>8</v></c></row>
</sheetData><mergeCells count="1"><mergeCell ref="B2:B3"/></mergeCells></worksheet>""",
}
_TEXT = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>\n'
ODS = {
    "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
    "META-INF/manifest.xml": "<manifest:manifest/>",
    "content.xml": '<office:document-content><table:table table:name="Data"><table:table-row>\n'
    + "".join(map(_TEXT.format, ["patient_id", "age", 'a<text:s text:c="1"/>b']))
    + '</table:table-row><table:table-row table:number-rows-repeated="1">\n'
    + _TEXT.format("P1")
    + '<table:table-cell office:value-type="float" office:value="61" '
    'table:number-columns-repeated="2"/>\n</table:table-row></table:table>'
    "</office:document-content>",
}

REPORT = """\
FINAL DIAGNOSIS:
A. Pancreas, Whipple resection:
 - Invasive ductal adenocarcinoma, moderately differentiated (G2), 3.2 x 2.1 x 1.5 cm.
 - Perineural invasion is present; lymphovascular invasion: not identified.
 - Margins are negative, 2 mm from the uncinate margin.
 - Metastatic carcinoma in three of 15 lymph nodes (3/15).
B. Lymph node, hepatic artery: one node, negative (0/1).
Number of lymph nodes examined: 16
Pathologic stage (AJCC 8th edition): pT2 N1 MX
"""
RING = [[0, 0], [40, 0], [40, 30.5], [0, 0]]
GEOJSON = {
    "type": "FeatureCollection",
    "features": [
        {
            "type": "Feature",
            "geometry": {"type": kind, "coordinates": points},
            "properties": {"objectType": "annotation", "classification": {"name": "Tumor"}},
        }
        for kind, points in (("Polygon", [RING]), ("MultiPolygon", [[RING]]))
    ],
}
IMAGESCOPE = """<Annotations MicronsPerPixel="0.25"><Annotation Name="Tumour">
<Region Type="0" NegativeROA="0">\n<Vertex X="1" Y="2"/>\n<Vertex X="30" Y="2,5"/>
<Vertex X="9" Y="40"/>\n</Region><Region Type="2">\n<Vertex X="1" Y="1"/>\n<Vertex X="9" Y="7"/>
</Region></Annotation></Annotations>"""
STAGING = (
    "patient_id,pT,pN,M,Tumour size (mm),Nodes positive,Nodes examined,Margin,LVI,Grade\n"
    "P1,pT2,N1,M0,25 x 20 mm,3/15,15,R0,present,G2\nP2,ypT1c,pN0,MX,1.5 cm,0,12,R1,no,poor\n"
)


@cache
def small_cohort():
    clinical = pd.read_csv(io.StringIO(CLINICAL), index_col=0).iloc[:, 3:]
    rna = pd.DataFrame(np.arange(8.0).reshape(4, 2), clinical.index, ["KRAS", "TP53"])
    return mt.Cohort(clinical, {"rna": mt.Analyte(rna, "rna", rna + 1), "lipid": rna})


def _anndata(path):
    from anndata import AnnData
    from scipy.sparse import csr_matrix

    cohort = small_cohort()
    AnnData(csr_matrix(cohort.table("rna")), cohort.clinical.iloc[:, :2].copy()).write_h5ad(path)


def _diann_report(path):
    pd.read_csv(io.StringIO(FORMATS["diann"]["report.tsv"]), sep="\t").to_parquet(path)


def _text(folder):
    return (folder / "typed.txt").read_text(errors="replace").strip()


def _dates(folder):
    column = pd.Series(_text(folder).split("\n"), name="date")
    return is_dated(column), as_days([column], None, "dates")


def _stage(folder):
    names = ("t", "n", "m", "size_mm", "nodes_positive", "grade", "lvi", "margin")
    return mt.stage(**dict(zip(names, _text(folder).split(","), strict=False))).summary()


def _outlines(name, folder):
    return read_regions(folder / name).mask(Box(0, 0, 50, 50), 1.0)


def _unpacked(folder):
    try:
        archive_files(folder / "a.tar.gz")
    except Malformed as error:
        raise mt.InputError(f"The download: {error}") from None
    with tempfile.TemporaryDirectory() as out:
        unpack(folder / "a.tar.gz", Path(out))


def _signature():
    origin = as_token(Seen.of(small_cohort(), None, {"rna": ["KRAS"]}))
    text = tsv(f"a_UP  {origin}  KRAS  TP53", "a_DN  y  EGFR")
    return Target({"a.gmt": text}, lambda folder: read_signatures(folder / "a.gmt", None), 5)


def _one(name, content, parse, share=5):
    return lambda: Target({name: content}, lambda folder: parse(folder / name), share)


def _cohort_file(name, write, share):
    return lambda: Target(saved(name, write), lambda folder: mt.read(folder / name), share)


TARGETS = {name: partial(Target, files) for name, files in FORMATS.items()} | {
    "clinical": _one("clinical.csv", CLINICAL, lambda path: mt.inspect(mt.read(path)), 1),
    "study.toml": lambda: Target(
        {"study.toml": STUDY, "hgnc.txt": HGNC},
        lambda folder: (
            (folder / "clinical.csv").write_text(SURVIVAL),
            (folder / "a.csv").write_text("gene,P1-T,P1-N,P2-T\nKRAS2,1,2,3\nTP53,4,5,6\n"),
            mt.read(folder),
        ),
        3,
    ),
    "xlsx": _one("clinical.xlsx", zipped(XLSX), mt.read, 4),
    "ods": _one("clinical.ods", zipped(ODS), mt.read, 2),
    "parquet": _cohort_file("clinical.parquet", lambda p: small_cohort().clinical.to_parquet(p), 2),
    "diann parquet": _cohort_file("report.parquet", _diann_report, 1),
    "h5ad": _cohort_file("rna.h5ad", _anndata, 0.7),
    "h5mu": _cohort_file("a.h5mu", lambda path: mt.write_h5mu(small_cohort(), path), 0.5),
    "where": lambda: Target(
        {"typed.txt": "not (Age < 70.5 or `Stage` in ['IIB', 'IV']) and rna.KRAS >= -1"},
        lambda folder: small_cohort().where(_text(folder)),
        4,
    ),
    "dates": lambda: Target(
        {"typed.txt": "2020-01-31 10:30\n25/03/21\n3rd Feb 2020\nMarch 4, 2021\n43900.5"}, _dates, 4
    ),
    "stage": lambda: Target({"typed.txt": "pT2,N1,M0,25,3,2,present,R0"}, _stage, 5),
    "staging columns": _one(
        "clinical.csv", STAGING, lambda p: read_cases(Columns(mt.read(p), {}, []), None, {}), 1
    ),
    "groups": _one(
        "g.csv",
        "id,group\nP1,C1\nP2,C10\nP3,c1\nP4,2\n",
        lambda p: find_groups(small_cohort(), p),
        1,
    ),
    "gmt": _signature,
    "gene list": _one("a.txt", "My genes:\n1. KRAS, TP53\n- EGFR\n1-Mar\n", read_gene_list),
    "ranking": _one(
        "a.rnk",
        tsv("gene  logFC  p", "KRAS  1,5  0,1", "TP53  -2  0,2", "2-Sep  NA  1"),
        lambda path: one_score_each(read_ranking(path)[0]),
        3,
    ),
    "report": _one("P1.txt", REPORT, mt.extract_reports, 3),
    "report lines": _one(
        "a.jsonl", json.dumps({"patient_id": "P1", "text": "pT2 N1"}) + "\n", mt.extract_reports, 2
    ),
    "report table": _one(
        "a.csv", 'Export\nid,text\nP1,"pT2,\nN1"\nP2,Grade 3\n', mt.extract_reports, 2
    ),
    "corrections": _one(
        "a.csv",
        "patient_id,field,value\nP1,size_mm,25\nP1,t_reported,T3\nP1,nodes_positive,2\nP1,grade,3\n",
        lambda path: read_corrections(path, ["P1"]),
    ),
    "brat": lambda: Target(
        {"a.txt": "Tumour of 3 cm.", "a.ann": "T1\tsize 10 11;12 14\t3 cm\nR1\tof\n"},
        read_annotations,
        5,
    ),
    "entities": _one(
        "a.jsonl",
        json.dumps({"text": "3 cm", "entities": [{"type": "size", "spans": [[0, 4]]}]}),
        read_annotations,
    ),
    "geojson": lambda: Target(
        {"a.geojson": json.dumps(GEOJSON)}, partial(_outlines, "a.geojson"), 5
    ),
    "imagescope": lambda: Target({"a.xml": IMAGESCOPE}, partial(_outlines, "a.xml"), 5),
    "slide manifest": _one(
        "a.csv", "slide,patient_id,mpp\na.svs,P1,0.25\nb.svs,P2,\n", read_manifest, 2
    ),
    "download": lambda: Target(
        {"a.tar.gz": gzip.compress(tarred({"s/a.txt": b"1", "s/b/c.txt": b"2"}))}, _unpacked, 5
    ),
}
