"""Wording written for these tests; each expected value is what a reader would take from it."""

# ruff: noqa: E501

import pytest

from moltwin.pathology.page import Page
from moltwin.pathology.rules import read_by_rule


def read(text, *names):
    found = read_by_rule(Page(text))
    values = tuple(found[name].value if name in found else None for name in names)
    return values if len(names) > 1 else values[0]


def cases(table):
    """`wording => values` on each line, with `|` for a line break and `-` for an empty value."""
    for line in table.strip().splitlines():
        text, _, expected = line.rpartition(" => ")
        values = [
            None if v == "-" else float(v) if v[0].isdigit() else v for v in expected.split(", ")
        ]
        yield pytest.param(
            text.replace("|", "\n"), tuple(values) if values[1:] else values[0], id=text
        )


@pytest.mark.parametrize(("text", "expected"), [*cases("""
pT3 pN1 pMX => T3, N1, MX
pT3N0M0 => T3, N0, M0
Stage: T2, N1, M1 => T2, N1, M1
PATHOLOGIC STAGE: PT3 PNO MX => T3, N0, MX
pT3, pN1 (3/12), cM0, L1 V0 Pn1 G2 R0 => T3, N1, -
TNM (7th ed.): pT3 pN0 (0/14) L0 V0 Pn1 => T3, N0, -
ypT1c ypN2 => T1, N2, -
[AJCCT3N I] (7th edition) => T3, N1, -
pTl pNl => T1, N1, -
pT3, Ni, MX => T3, N1, MX
p T3 p N1 => T3, N1, -
pT3 pHi => T3, N1, -
(pT3; pN1b) => T3, N1, -
pT3N1L1V0R1 => T3, N1, -
Primary tumour (pT): 3|Regional nodes (pN): 1|Other => T3, N1, -
Primary Tumor (pT)|T3: Tumor extends beyond the pancreas|Regional Lymph Nodes (pN)|N0: None => T3, N0, -
T STAGE, PATHOLOGIC: pT1|N STAGE, PATHOLOGIC: pN2|M STAGE, PATHOLOGIC: pM1 => T1, N2, M1
pT3, no vascular invasion => T3, -, -
pT3 NO VASCULAR INVASION => T3, -, -
Clinical stage cT2 cN0. Final: pT3 pN1 => T3, N1, -
The pt 2 days ago had T2 weighted imaging. Blocks N1 and T1 are tumour. => -, -, -
___ pT1: limited|___ pT2: over 2 cm|_X_ pT3: beyond pancreas|___ pN0: none|_X_ pN1: nodes => T3, N1, -
[ ] pT2 [x] pT3 [ ] pT4|[x] pN0 [ ] pN1 => T3, N0, -
pT1: 2 cm or less|pT2: more than 2 cm|pT3: beyond the pancreas|pT4: artery => -, -, -
Stage: pT2 N0|Key|pT1: small|pT2: larger|pT3: beyond|pNX: unknown|pN0: none|pN1: some => T2, N0, -
Carcinoma, pT2 pN0.|ADDENDUM: The stage is corrected from pT2 to pT3. => T3, N0, -
Clinical history: colon cancer, pT4 N2, in the past.|Diagnosis: carcinoma, pT2 N0 => T2, N0, -
pT3 pN1|....Original Diagnosis....|pT2 pN0 => T3, N1, -
pT3m, pN1 => T3, N1, -
PRIMARY TUMOUR (pT);|p'13:Tumour reaches the fat|LYMPH NODES (pH):|pNi:Regional => T3, N1, -
Primary tumor: Extends beyond the pancreas (T3)|Regional lymph nodes: Metastasis present in several regional nodes (N1) => T3, N1, -
T stage: 3|N stage: 1 => T3, N1, -
TNM: T = 3, N = 1, M = X => T3, N1, MX
Pathologic stagepT3pN1 => T3, N1, -
pT1cN1MX => T1, N1, MX
""")])  # fmt: skip
def test_categories(text, expected):
    assert read(text, "t_reported", "n_reported", "m_reported") == expected


@pytest.mark.parametrize(("text", "expected"), [*cases("""
Tumor size: 3.2 x 2.5 x 4.1 cm => 41
Tumour size (maximum dimension): 35mm => 35
Maximum tumour diameter: 28 mm => 28
Maximum dimension of tumour ... 28 mm => 28
TUMOR SIZE|Greatest dimension: 4.7 cm|Additional dimensions: 2.9 x 1.3 cm => 47
Tumor size: greatest dimension (cm): 3.4 => 34
Size(cm) 4.1 => 41
Histologic type: ductal|Size: 2.7 cm => 27
TUMOR SIZE: Maximum dimension: 3.5 cm => 35
Tumor Size (biggest focus, when several): 2.6 CM => 26
Ductal adenocarcinoma of the pancreatic head, max. diameter 3,5 cm => 35
Ductal adenocarcinoma (3.0 cm), moderately differentiated => 30
INVASIVE DUCTAL ADENOCARCINOMA, MODERATELY DIFFERENTIATED, 4.2 CM IN GREATEST DIMENSION => 42
- Invasive ductal adenocarcinoma.|- 2.9 cm in greatest dimension. => 29
A 3.5 cm poorly differentiated adenocarcinoma, 0.2 cm from the margin => 35
The tumour is 2 mm from the margin and measures 31 x 20 mm => 31
The tumor measures approximately 2. 5 x 2 .0 cm => 25
The tumour measures 1.5 cm from the margin => -
A 7 x 4 x 3 cm pancreas contains a firm white mass measuring 2.2 x 2 cm => 22
The pancreas measures 7 x 4 cm and the lymph node 1.2 cm => -
Within the head of the pancreas is a 3.0 x 2.5 cm firm, tan-white, ill-defined mass => 30
There is a mass in the head of the pancreas measuring 4 x 3 cm => 40
Sectioning shows a tumour with ill-defined margins, measuring 33 x 20 mm => 33
Adenocarcinoma (1.5 cm) arising in an intraductal papillary mucinous neoplasm (5.5 cm) => 15
Metastatic carcinoma in one node, measuring 0.8 cm => -
Size of largest metastasis: 9 mm => -
pT2: Tumor confined to the gland, more than 2 cm in greatest extent => -
Carcinoma. The greatest dimension is 2.2 cm. => 22
A max. 3 cm solid tumour => 30
Tumour bed size: 3 cm => -
Tumor size: cannot be determined => -
Distance of invasive carcinoma from closest margin: 4 mm => -
Clinical history: 5 cm mass on CT.|Diagnosis: carcinoma.|Gross description: a 3 cm mass. => 30
Gross description: a 4 cm mass.|Diagnosis: Tumour size: 3.4 cm => 34
Tumour size 2.1 cm.|Addendum: tumour size 2.6 cm. => 26
Tumor Size: 3.5 x 3 x 2 (cm) => 35
1) size: 3.5x3.0x2.5cm => 35
The tumour is 35mm in maximum dimension and 2mm from the margin => 35
The mass is 2.5 cm in length by 3.5 cm in width => 35
Residual ductal adenocarcinoma, 1.2 cm, in a 3.5 cm tumor bed => 12
Tumor size: l.5 cm => 15
Tumor size: 3.5 em => 35
Gross description: The pancreas, 7 x 5 x 4 cm and contains a firm tumor. The tumor is 3 cm. => 30
Gross description: Slicing shows a 2.9 x 2 x 2-cm, pale, gritty mass that touches the margin => 29
Gross description: A firm mass measures 4.1 (ML) x 3.3 (SI) x 2.2 (AP) cm => 41
Gross description: Tumor:|Location: Uncinate process|Size: 2.7 x 1.9 cm => 27
Gross description: There is a lesion surrounding the bile duct measuring 2.4 x 1.6 cm => 24
Gross description: A lesion encircling the bile duct measuring 2.4 x 1.6 cm => 24
Gross description: The mass abuts the bile duct, which measures 1.5 cm in diameter => -
Gross description: a 1.5 cm mass.|Diagnosis: carcinoma|Tumor size: Cannot be determined => -
""")])  # fmt: skip
def test_size(text, expected):
    assert read(text, "size_mm") == expected


@pytest.mark.parametrize(("text", "expected"), [*cases("""
Well-differentiated adenocarcinoma => 1
MODERATELY TO POORLY|DIFFERENTIATED ADENOCARCINOMA => 3
Adenocarcinoma, well to moderately differentiated => 2
Moderately well differentiated adenocarcinoma => 2
Moderately differentiated adenocarcinoma with focal poorly differentiated areas => 2
Histologic grade: G2 => 2
Histological grade: II/III => 2
Grade 3 (of 4) => 3
Tumor grade: 2-3 of 3 => 3
Differentiation: moderate => 2
Differentiation by predominant area: Poor => 3
Ductal adenocarcinoma (G3) => 3
pT3 pN1 G2 R0 => 2
Undifferentiated carcinoma => 4
A poorly differen-|tiated carcinoma => 3
Ductal adenocarcinoma, M/D => 2
KODERATELY DIFTERENTIATED => 2
Histologic grade: High grade => 3
High grade dysplasia. PanIN, grade 3. Tumour regression grade 2. => -
Histologic grade: GX, cannot be assessed => -
G1: well differentiated|G2: moderately differentiated|G3: poorly differentiated => -
( ) G1: Well differentiated|(x) G2: Moderately differentiated|( ) G3: Poorly differentiated => 2
Gross description: cassettes G1-G2 hold the carcinoma => -
Ductal adenocarcinoma, intermediate grade => 2
Grade of tumor: 2 => 2
pT3 pN1, G II => 2
Moderately differentiated adenocarcinoma. Grade 3 pancreatic intraepithelial neoplasia. => 2
Moderately differentiated adenocarcinoma.|Treatment effect:|Grade 3 (poor response) => 2
Poorly differentiated adenocarcinoma.|Incidental gastrointestinal stromal tumor, low grade, G1 => 3
Tubular adenocarcinoma, G2 => 2
""")])  # fmt: skip
def test_grade(text, expected):
    assert read(text, "grade") == expected


@pytest.mark.parametrize(("text", "expected"), [*cases("""
Lymph nodes: 3/15 => 3, 15
Three of fifteen lymph nodes are positive (3/15). => 3, 15
Metastatic carcinoma in TWO (2) OUT OF TWENTY-ONE (21) LYMPH NODES => 2, 21
pN1 (3/12) => 3, 12
pN0 (O/9) => 0, 9
Twelve lymph nodes, negative for carcinoma => 0, 12
No tumour is seen in any of 10 regional lymph nodes => 0, 10
None of the 14 nodes contains tumour => 0, 14
20 of 20 lymph nodes negative for tumour => 0, 20
Fourteen benign lymph nodes => 0, 14
Eighteen lymph nodes, of which four contain metastatic carcinoma => 4, 18
Eighteen lymph nodes were examined. Four are positive for carcinoma. => 4, 18
Of 18 lymph nodes examined, 4 show metastases => 4, 18
11 lymph nodes identified. All are negative. => 0, 11
Two positive lymph nodes out of a total of 19 => 2, 19
Metastatic carcinoma in 2 peripancreatic lymph nodes (of 9 examined) => 2, 9
Metastases in 3 lymph nodes => 3, -
Lymph nodes are negative for tumour => 0, -
Number of lymph nodes examined: 21|Number of lymph nodes involved: 4 => 4, 21
Number of Lymph Nodes Involved: 0|Number of Lymph Nodes Examined: Seventeen => 0, 17
Total number of nodes: 16|Number of positive nodes: 2 => 2, 16
LYMPH NODES POSITIVE: 1|LYMPH NODES EXAMINED: 15 => 1, 15
Lymph nodes examined 25; positive 6 => 6, 25
Regional lymph nodes|Examined: 13|Involved: 1 => 1, 13
Lymph nodes (involved/examined): 5/22 => 5, 22
Number of Lymph Nodes with Tumor: 2|Number of Lymph Nodes Examined: Exact number: 30 => 2, 30
All regional lymph nodes negative for tumor|Number of Lymph Nodes Examined: 19 => 0, 19
A. Portal node: one lymph node, negative (0/1).|B. Celiac node: one lymph node, negative (0/1).|C. Whipple: 2 of 14 nodes positive. => 2, 16
A. Lymph node, portal, excision: Negative for tumor.|B. Whipple: 2 of 14 nodes positive. => 2, 15
A. Portal: 1/2 lymph nodes.|B. Whipple: 2/14 lymph nodes.|Synoptic report|Number examined: 16|Number involved: 3 => 3, 16
A. Portal: 1/2 lymph nodes.|B. Whipple: 2/14 lymph nodes.|Synoptic report|Number examined: 14|Number involved: 2 => 3, 16
A. Portal: 0/2 lymph nodes.|B. Whipple: 2/14 lymph nodes.|Comment: 2 of 16 lymph nodes are positive. => 2, 16
Diagnosis: 2 of 14 nodes positive.|Microscopic description: two of fourteen nodes hold tumour. => 2, 14
Metastases in 3 of 20 lymph nodes (anterior 1/8, posterior 2/12) => 3, 20
Lymph nodes:|Superior: 1 of 4|Inferior: 0 of 10|Posterior: 2 of 10 => 3, 24
A. Whipple: 0/12 lymph nodes.|B. Hepatic artery: 0/12 lymph nodes. => 0, 24
Diagnosis: 0/12 lymph nodes.|Addendum: deeper levels show carcinoma in 1 of 12 lymph nodes. => 1, 12
Diagnosis: 1/12 lymph nodes.|Addendum: three additional lymph nodes are negative. => 1, 15
Frozen section diagnosis: one lymph node, negative.|Final diagnosis: 1 of 9 nodes positive. => 1, 9
2 of 10 nodes are positive. One additional lymph node holds carcinoma. => 3, 11
Nodes: 0 positive / 17 examined => 0, 17
Regional lymph nodes: 16 examined, 2 involved => 2, 16
Lymph nodes: 2 positive, 14 negative => 2, 16
Lymph nodes|Total number: 22|Number positive: 0 => 0, 22
Lymph nodes (x12): negative for carcinoma => 0, 12
Number of nodes examined: __12__|Number involved: __1_ => 1, 12
11/11 lymph nodes, negative for malignancy => 0, 11
There are 4 lymph node metastases out of 19 lymph nodes => 4, 19
Lymph nodes received 3/4/2012. Page 2 of 3. Grade 2/3. => -, -
pN1: Metastasis in one to three regional lymph nodes => -, -
pN2: Metastasis in four or more regional lymph nodes => -, -
Lymph node: peripancreatic (1/9), No.8 (0/2), No.12 (0/4) => 1, 15
LN8(0/2), LN12(1/3), LN13(0/5) => 1, 10
Regional lymph nodes (pN): pNO (0/25) => 0, 25
pT3 NO (0/12) => 0, 12
Regional Lymph Nodes: pN1|Number Examined: 14|Number Involved by tumor: 3 => 3, 14
Number of nodes with metastatic disease: 6|Number of peripancreatic nodes examined: 21 => 6, 21
Lymph nodes|Total: 14|Positive: 3 => 3, 14
Lymph nodes examined/involved: 14/3 => 3, 14
Number examined:|Number involved:|14|3 => 3, 14
Lymph Nodes: Not involved|Number of nodes examined: 14 => 0, 14
NO CARCINOMA IDENTIFIED IN 15|LYMPH NODES => 0, 15
Three lymph nodes positive for metastatic carcinoma out of fourteen lymph nodes. => 3, 14
3of14 lymph nodes positive => 3, 14
All four lymph nodes contain metastatic carcinoma. => 4, 4
Lymph nodes x 14 - no evidence of malignancy => 0, 14
A. Whipple: 2 of 10 lymph nodes positive.|B. Hepatic artery node: One lymph node with metastatic carcinoma.|C. Portal nodes - Negative for neoplasm, four lymph nodes => 3, 15
A. Whipple: 2 of 10 lymph nodes positive.|B. Hepatic artery node, biopsy: Benign lymph node. => 2, 11
Peripancreatic lymph nodes: 2/8|Perigastric lymph nodes: 0/5|Periportal lymph nodes: 0/5 => 2, 18
Metastatic carcinoma in 3 of 14 lymph nodes (2/9 peripancreatic) => 3, 14
Metastatic carcinoma in 3 of 14 lymph nodes, two by direct extension. One of the three positive nodes shows extranodal spread. => 3, 14
Metastatic carcinoma in 3 of 14 lymph nodes.|Page 1 of 3|Printed 4/12 => 3, 14
Metastatic carcinoma in two oftwelve lymphnodes => 2, 12
lymph nodes (2/1O) => 2, 10
Three tumor-free lymph nodes => 0, 3
Metastatic carcinoma is not identified in 12 lymph nodes => 0, 12
Twelve lymph nodes fail to show metastatic carcinoma => 0, 12
Twelve lymph nodes were examined for metastases and all are negative => 0, 12
Twelve lymph nodes are identified adjacent to the tumor => -, 12
Metastatic carcinoma in two of twelve lymph nodes. The remaining ten lymph nodes are negative. => 2, 12
Metastatic carcinoma in at least two of twelve lymph nodes => 2, 12
Lymph nodes. Number examined: I2. Number involved: O. Distant => 0, 12
Diagnosis: Metastatic carcinoma in 2 of 12 lymph nodes.|Microscopic description: Three of twelve lymph nodes are positive. => 2, 12
A. Whipple: 2 of 9 lymph nodes positive|B. Portal: six lymph nodes, negative|C. Hepatic: three lymph nodes, negative|D. Coeliac: three lymph nodes, negative => 2, 21
Metastatic carcinoma in 3 of 20 lymph nodes|Synoptic report|Number examined: 18|Number involved: 2 => 2, 18
pN1: regional 1 mph node metastasis|Number examined: 12|Number involved: 2 => 2, 12
LYMPH NODES (ALL PARTS):|Metastatic carcinoma in 7 of 28 lymph nodes|2) Node: one lymph node, negative => 7, 28
pT3 pN0|Number of nodes examined: 14 => 0, 14
A. Node: 1 of 1 lymph node positive|B. 4 of 18 lymph nodes are positive, including the hepatic node (see part A) => 4, 18
""")])  # fmt: skip
def test_nodes(text, expected):
    assert read(text, "nodes_positive", "nodes_examined") == expected


@pytest.mark.parametrize(("text", "expected"), [*cases("""
Two of nine lymph nodes are positive (3/9) => conflict
Two of nine lymph nodes are positive (2/19) => conflict
Nine lymph nodes, negative for tumour (1/9) => conflict
Metastatic carcinoma in two lymph nodes (3/9) => conflict
Lymph nodes negative for carcinoma (3/9) => conflict
Two of nine lymph nodes are positive (2/9) => -
Metastatic carcinoma in two lymph nodes (2/9) => -
Nine lymph nodes identified (2/9) => -
Lymph nodes negative for carcinoma (0/9) => -
Metastatic carcinoma in 3 of 14 lymph nodes (2/9 peripancreatic) => -
""")])  # fmt: skip
def test_a_ratio_that_differs_from_its_words_is_flagged(text, expected):
    flag = read_by_rule(Page(text))["nodes_positive"].flag
    assert (flag.partition(":")[0] or None) == expected


@pytest.mark.parametrize(("text", "expected"), [*cases("""
Lymphovascular invasion: Present|Perineural invasion: Not identified => present, absent
Lymph-Vascular Invasion|Not identified|Perineural Invasion|Present => absent, present
LVI: no PNI: yes => absent, present
LVI (-), PNI (+) => absent, present
No lymphovascular or perineural invasion. => absent, absent
There is no evidence of lymphovascular invasion or perineural invasion. => absent, absent
Neither vascular nor perineural invasion is seen => absent, absent
Lymphovascular and perineural invasion are not identified. => absent, absent
Lymphovascular invasion and perineural invasion are present. => present, present
Perineural invasion. No lymphovascular invasion. => absent, present
No lymphovascular invasion|Perineural invasion => absent, present
Perineural invasion is present, but lymphovascular invasion is not. => absent, present
Perineural invasion is present and lymphovascular invasion is absent. => absent, present
Perineural invasion without lymphovascular invasion => absent, present
No vascular invasion is seen, perineural invasion is extensive => absent, present
No vascular invasion, perineural invasion present => absent, present
Margins negative for tumour with extensive perineural invasion => -, present
The tumour does not show lymphovascular invasion => absent, -
Negative for angiolymphatic invasion; positive for perineural invasion => absent, present
Tumour invades nerves and lymphatic channels => present, present
Lymphatic invasion: Absent|Venous invasion: Present => present, -
Venous/Lymphatic (Large/Small Vessel) Invasion (V/L): Absent => absent, -
Lymphovascular invasion: Indeterminate|Perineural invasion: Cannot be determined => -, -
Foci suspicious for lymphovascular invasion. Perineural invasion cannot be excluded. => -, -
Lymphovascular invasion: Not specified|Perineural invasion: => -, -
Lymphovascular invasion: present/absent => -, -
Lymphovascular invasion:|Perineural invasion:|Absent|Present => absent, present
Lymphovascular invasion|___ Present|_X_ Not identified|Perineural invasion|___ Absent|_X_ Present => absent, present
Lymphovascular invasion: Present [ ] Absent [x]|Perineural invasion: Present [x] Absent [ ] => absent, present
Lymphovascular invasion: \u2610 Present \u2612 Absent => absent, -
Lymphovascular invasion|[ ] Present|[ ] Absent => -, -
NO. VASCULAR INVASION IS IDENTIFIED. PERINEURAL INVASIÓN. PRESENT. => absent, present
Necrosis: No|Perineural invasion is identified => -, present
pT3 pN1 (3/12) L0 V0 Pn1 => absent, present
pT3, pNI => -, -
Vascular invasion No|Perineural invasion Yes => absent, present
Lymphovascular invasion|No|Perineural invasion|Yes => absent, present
THERE IS NO|PERINEURAL INVASION => -, absent
Lymphovascular invasion could not be identified => absent, -
PERINEURAI INVASTON: REGATIVE => -, absent
Portal venous invasion is present => -, -
Perineural invasion: absent|Addendum: on review, perineural invasion is present. => -, present
Perineural sheath infiltration and lymphangiosis carcinomatosa => present, present
Lymphovascular invasion: N|Perineural invasion: Y => absent, present
The sections fail to show perineural invasion => -, absent
Perineural invasion was looked for but not found => -, absent
Perineural invasion has not been demonstrated => -, absent
Perineural invasion not ident ified => -, absent
Perineural invasion is not convincing => -, -
Stains were done to evaluate for lymphovascular invasion => -, -
""")])  # fmt: skip
def test_invasion(text, expected):
    assert read(text, "lvi", "pni") == expected


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [(name, *case.values) for name, table in {
        "margin": """
All margins are negative => R0
Margins uninvolved by invasive carcinoma => R0
No tumour is present at the resection margins => R0
Carcinoma does not involve the margins => R0
Bile duct margin: negative|Uncinate margin: involved => R1
Carcinoma is present at the retroperitoneal margin; other margins are free => R1
Tumour extends to the inked posterior margin => R1
Tumour extends to within 1 mm of the posterior margin. Margins clear. => R0
PanIN-2 is present at the neck margin. Margins are negative for carcinoma. => R0
Margins: positive => R1
pT3 N1 R2 => R2
Margins: cannot be assessed => -
""",
        "arterial": """
Tumour invades the superior mesenteric artery => present
The coeliac axis is encased by tumour => present
pT3: grows into the fat, but without involvement of celiac axis or superior mesenteric artery => absent
Tumour invades the superior mesenteric vein => -
Tumour involves the superior mesenteric artery margin => -
Carcinoma involves one hepatic artery lymph node => -
Tumour invades the duodenum and abuts the superior mesenteric artery => -
Tumour invades the duodenum but not the superior mesenteric artery => absent
""",
        "histology": """
Invasive ductal adenocarcinoma arising in an IPMN => ductal adenocarcinoma
Well-differentiated neuroendocrine tumour, grade 1 => neuroendocrine
Pancreatic neuroendocrine carcinoma. Margins negative for carcinoma. => neuroendocrine
Ductal adenocarcinoma. Incidental neuroendocrine tumour. => ductal adenocarcinoma
Neuroendocrine tumour. No evidence of adenocarcinoma. => neuroendocrine
Histologic type: Adenosquamous carcinoma => adenosquamous carcinoma
Intraductal papillary mucinous neoplasm, no invasive carcinoma => non-invasive
Chronic pancreatitis, negative for carcinoma => -
""",
        "appearance": """
The tumour grows in solid sheets and cords => III
Carcinoma with a cribriform pattern => II
Tubulopapillary adenocarcinoma => I
Carcinoma with squamous differentiation => III
Carcinoma, and ducts with squamous metaplasia => -
Ductal adenocarcinoma => -
""",
        "site": """
Tumor site: Pancreatic head => head
Mass in the body and tail of the pancreas => body and tail
Pancreas, neck margin: clear. Carcinoma of the pancreatic tail. => tail
""",
        "procedure": """
Whipple resection => pancreaticoduodenectomy
Pancreaticoduodenectomy (partial pancreatectomy) => pancreaticoduodenectomy
Distal pancreatectomy and splenectomy => distal pancreatectomy
Total pancreatectomy => total pancreatectomy
Pancreas, core biopsy => biopsy
""",
        "organ": """
Whipple resection: ductal adenocarcinoma invading the ampulla and duodenum => pancreas
Pancreas and stomach, Whipple with distal gastrectomy: adenocarcinoma => pancreas
Pancreas, distal pancreatectomy and colectomy: adenocarcinoma => pancreas
Whipple resection: ampullary adenocarcinoma invading the pancreas => other
Whipple resection: adenocarcinoma of the distal bile duct, invading the pancreas => other
Whipple resection: adenocarcinoma|Tumor site: Ampulla of Vater => other
Gastrectomy: adenocarcinoma invading the pancreas => other
Distal pancreatectomy: metastatic renal cell carcinoma => other
Breast: invasive ductal adenocarcinoma => other
""",
        "pretreated": """
ypT2 N0 => yes
Clinical history: status post neoadjuvant FOLFIRINOX => yes
Treatment effect: Present, poor response => yes
Treatment Effect (applicable to tumours treated with neoadjuvant therapy)|No prior treatment => no
Treatment Effect (for tumours treated with neoadjuvant therapy)|No prior treatment => no
Treatment effect: No known presurgical therapy => no
Treatment effect: Not identified => -
""",
        "metastasis": """
A. Liver, biopsy: metastatic adenocarcinoma => present
A. Liver, biopsy: negative for metastatic carcinoma => -
A. Liver, biopsy: hamartoma.|B. Portal node: metastatic carcinoma => -
Omentum: benign fat|Metastatic carcinoma in 2 of 9 lymph nodes => -
""",
    }.items() for case in cases(table)],
)  # fmt: skip
def test_other_fields(name, text, expected):
    assert read(text, name) == expected
