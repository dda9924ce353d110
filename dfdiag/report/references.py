"""Where the sources that a report may cite were published."""

MEDICINE = "Statistics in Medicine"
JASA = "Journal of the American Statistical Association"
EPIDEMIOLOGY = "Journal of Clinical Epidemiology"
PUBLISHED = {
    "Begg and Greenes 1983": "Biometrics 39:207",
    "Binder 1983": "International Statistical Review 51:279",
    "Blanche, Dartigues and Jacqmin-Gadda 2013": f"{MEDICINE} 32:5381",
    "Chen and Samuelson 2014": "British Journal of Radiology 87:20140016",
    "Chu and Cole 2006": f"{EPIDEMIOLOGY} 59:1331",
    "Clopper and Pearson 1934": "Biometrika 26:404",
    "Cochran 1954": "Biometrics 10:101",
    "Deeks, Macaskill and Irwig 2005": f"{EPIDEMIOLOGY} 58:882",
    "DeLong, DeLong and Clarke-Pearson 1988": "Biometrics 44:837",
    "Hillis 2007": f"{MEDICINE} 26:596",
    "Holm 1979": "Scandinavian Journal of Statistics 6:65",
    "Janes and Pepe 2009": "Biometrika 96:371",
    "Koopman 1984": "Biometrics 40:513",
    "Korn and Graubard 1998": "Survey Methodology 24:193",
    "Mee 1984": "Biometrics 40:1175",
    "Metz, Herman and Shen 1998": f"{MEDICINE} 17:1033",
    "Miettinen and Nurminen 1985": f"{MEDICINE} 4:213",
    "Nadeau and Bengio 2003": "Machine Learning 52:239",
    "Newcombe 2011": "Communications in Statistics: Theory and Methods 40:3154",
    "Obuchowski 1997": "Biometrics 53:567",
    "Obuchowski and Rockette 1995": "Communications in Statistics: Simulation and Computation 24:285",
    "Reitsma and others 2005": f"{EPIDEMIOLOGY} 58:982",
    "Rubin 1981": "Annals of Statistics 9:130",
    "Rutter and Gatsonis 2001": f"{MEDICINE} 20:2865",
    "Tango 1998": f"{MEDICINE} 17:891",
    "Uno and others 2011": f"{MEDICINE} 30:1105",
    "Venkatraman 2000": "Biometrics 56:1134",
    "Venkatraman and Begg 1996": "Biometrika 83:835",
    "Vickers and Elkin 2006": "Medical Decision Making 26:565",
    "Wilson 1927": f"{JASA} 22:209",
    "Wolbers and others 2014": "Biostatistics 15:526",
    "Zou and Donner 2008": f"{MEDICINE} 27:1693",
}


def reference(source: str) -> str:
    return f"{source}. {PUBLISHED[source]}." if source in PUBLISHED else f"{source}."
