"""Names with a meaning in wikitext. All apply in every wiki, since editors copy between them.

The lists are model-written. Case, spaces and underscores are ignored when they are matched.
"""

_names = str.split

INLINE_TAGS = _names("""
    a abbr b bdi bdo big cite code data del dfn em font i ins kbd mark noinclude onlyinclude q rb
    ruby s samp small span strike strong sub time translate tt tvar u var wbr
""")

BLOCK_TAGS = _names("""
    blockquote br caption center dd div dl dt h1 h2 h3 h4 h5 h6 hr img li ol p poem section sup
    table tbody td tfoot th thead tr ul
""")

# What stands between these and their closing tags is no prose.
HIDDEN_TAGS = _names("""
    categorytree ce charinsert chem dynamicpagelist graph hiero includeonly indicator
    inputbox mapframe maplink math pre ref references rp rt score script source style
    syntaxhighlight templatedata templatestyles timeline
""")

# Most templates are boxes, citations and notices, and vanish. These wrap running text.
TEMPLATES_SHOWING_FIRST = _names("""
    blockquote quote quotation cquote rquote quote_box quotebox quote_frame pull_quote poem_quote
    poemquote block_indent centered_pull_quote bq gquote epigraph zitat zitat- citation
    citation_bloc cita citazione citação citaat cytat citat sitat sitaatti цитата цитат alıntı
    اقتباس উক্তি উদ্ধৃতি उद्धरण 引用 引文 인용문 คำพูด nowrap nobr nobreak small smaller big
    larger center em strong nobold noitalic sc smallcaps small_caps underline sic not_a_typo
    proper_name abbr tooltip linktext vanchor visible_anchor ill interlanguage_link
    interlanguage_link_multi illm nihongo lang- 仮リンク ルビ 読み仮名 link- lien нп нп3 нп5 iw
    не_перекладено не_переведено citation_needed_span
""")
TEMPLATES_SHOWING_LAST = _names("""
    lang langx langue transl transliteration script color colour font_color legend wikt-lang
""")
TEMPLATES_SHOWING_ALL = _names("""
    plainlist plain_list flatlist flat_list hlist ubl unbulleted_list bulleted_list ordered_list
    columns-list collapsible_list verse_translation sortname
""")

CAPTION_PARAMETERS = [
    f"{name}{number}"
    for name in _names("caption image_caption footer légende bildbeschreibung підпис подпись")
    for number in ["", *range(1, 10)]
]
TEXT_PARAMETERS = _names("""
    1 text quote content texte texto testo tekst текст übersetzung
""")

FILE_PREFIXES = _names("""
    file image media bild datei fichier archivo imagen immagine ficheiro arquivo imagem bestand
    afbeelding plik grafika soubor obrázek fil tiedosto kuva fájl kép fișier imagine fitxer imatge
    dosya resim attēls fails berkas gambar tập_tin hình файл изображение зображення картинка
    датотека слика αρχείο εικόνα ملف صورة پرونده تصویر קובץ תמונה चित्र চিত্র ไฟล์ ภาพ 파일 그림
    ファイル 画像 文件 档案 檔案 图像 圖像 图片 圖片
""")

# Categories, and the language codes that are too long for the rule of two or three letters.
HIDDEN_PREFIXES = _names("""
    category kategorie catégorie categoría categoria categorie kategoria kategori luokka kategória
    kategorija kategoreja thể_loại категория категорія категорија κατηγορία تصنيف رده קטגוריה
    श्रेणी বিষয়শ্রেণী หมวดหมู่ 분류 カテゴリ 分类 分類 simple minnan nostalgia tokipona
""")

# The title after one of these is shown, and the prefix is not a word.
OTHER_PREFIXES = _names("""
    w wikipedia wp wikt wiktionary s wikisource q wikiquote b wikibooks n wikinews v wikiversity
    voy wikivoyage c commons m meta mw d wikidata species wikispecies doi help portal template
    user user_talk talk special project
""")

FILE_TYPES = _names("""
    .jpg .jpeg .png .gif .svg .tif .tiff .webp .bmp .xcf .ogg .oga .ogv .webm .mid .wav .flac .mp3
    .opus .pdf .djvu .stl
""")

FILE_OPTIONS = _names("""
    thumb thumbnail frame framed enframed frameless border left right center centre none upright
    baseline middle sub super top text-top bottom text-bottom px mini miniatur hochkant links
    rechts zentriert ohne gerahmt rahmenlos rand vignette gauche droite centré redresse cadre
    sans_cadre bordure néant miniatura miniaturadeimagen derecha izquierda centro marco destra
    sinistra verticale miniaturadaimagem direita esquerda miniatuur gecentreerd mały prawo lewo
    náhled vpravo vlevo miniatyr höger vänster høyre venstre pienoiskuva oikea vasen bélyegkép
    jobbra balra küçükresim sağ sol orta jmpl kiri ka nhỏ phải trái мини миниатюра справа слева
    центр рамка безрамки граница без пкс міні мініатюра праворуч ліворуч зліва обрамити безрамки
    межа μικρογραφία δεξιά αριστερά κέντρο تصغير يمين يسار مركز وسط معدول بك إطار بندانگشتی چپ
    راست ממוזער ימין שמאל מרכז अंगूठाकार अंगूठा दाएँ बाएँ पाठ থাম্ব ডান বাম কেন্দ্র ফ্রেম ফ্রেমহীন
    সীমানা পিক্সেল サムネイル 左 右 中央 なし フレーム フレームなし 境界 缩略图 縮圖 居中 置中
    无框 無框 섬네일 왼쪽 오른쪽 가운데
""")

# Headings that nearly every article has, whatever it is about.
APPENDIX_HEADINGS = _names("""
    references reference external_links external_link see_also further_reading notes footnotes
    citations sources bibliography notes_and_references references_and_notes works_cited
    other_websites related_pages einzelnachweise weblinks literatur siehe_auch anmerkungen quellen
    références notes_et_références liens_externes voir_aussi articles_connexes bibliographie
    annexes referencias enlaces_externos véase_también bibliografía notas note bibliografia
    voci_correlate collegamenti_esterni altri_progetti referências ligações_externas ver_também
    externe_links zie_ook referenties przypisy linki_zewnętrzne zobacz_też referenser källor
    externa_länkar se_även kaynakça dış_bağlantılar ayrıca_bakınız примечания ссылки литература
    см._также источники примітки посилання література див._також джерела παραπομπές
    εξωτερικοί_σύνδεσμοι δείτε_επίσης مراجع المراجع وصلات_خارجية انظر_أيضًا منابع सन्दर्भ
    बाहरी_कड़ियाँ इन्हें_भी_देखें তথ্যসূত্র বহিঃসংযোগ আরও_দেখুন আরো_দেখুন อ้างอิง แหล่งข้อมูลอื่น
    ดูเพิ่ม 각주 외부_링크 같이_보기 脚注 出典 注釈 参考文献 関連項目 外部リンク 参考资料 參考資料
    參考文獻 外部链接 外部連結 参见 參見 注释 nūruodis nūruodis_i_olūti teiklavītys verīs_taipoš
""")
