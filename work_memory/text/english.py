"""What the index knows about English beyond stemming. Changing these lists needs a new `schema.VERSION`."""

_FUNCTION_WORDS = """
    a about after again also am an and any are as at be because been before being both but by can could did do does
    doing during each for from had has have having he her here hers herself him himself his how i if in into is it
    its itself just let me might more most must my myself no nor not now of on once only or other our ours ourselves
    own shall she should so some such than that the their theirs them themselves then there these they this those
    through to too until us very was we were what when where which while who whom whose why will with would you your
    yours yourself
"""
STOP_WORDS = frozenset(_FUNCTION_WORDS.split())

_IRREGULAR = """
    become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught
    child:children choose:chose,chosen come:came draw:drew,drawn drink:drank drive:drove,driven eat:ate,eaten
    fall:fell,fallen feed:fed feel:felt fight:fought find:found fly:flew,flown foot:feet forget:forgot,forgotten
    freeze:froze,frozen get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown hang:hung hear:heard
    hide:hid,hidden hold:held index:indices keep:kept know:knew,known learn:learnt lose:lost make:made
    man:men mean:meant meet:met mouse:mice override:overrode,overridden overwrite:overwrote,overwritten pay:paid
    rebuild:rebuilt rewrite:rewrote,rewritten ride:rode,ridden run:ran say:said see:saw,seen sell:sold send:sent
    shoot:shot show:shown sing:sang,sung sit:sat sleep:slept speak:spoke,spoken spend:spent stand:stood
    steal:stole,stolen swim:swam take:took,taken teach:taught tell:told think:thought throw:threw,thrown
    understand:understood undo:undid,undone wake:woke wear:wore,worn win:won woman:women write:wrote,written
"""
BASE_FORMS = {
    form: base for base, forms in (entry.split(":") for entry in _IRREGULAR.split()) for form in forms.split(",")
}
